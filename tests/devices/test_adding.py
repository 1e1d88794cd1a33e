import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from farm.catalog import Catalog
from farm.devices import inventory
from farm.devices.adding import NewBoard, add
from farm.errors import InputError
from farm.onboard.probe import has_gpu
from tests.support.sshd import Sshd, free_port
from tests.validate.samples import facts_of

ORIN_NX = ("nvidia,p3767-0000", "nvidia,tegra234")
ORIN = facts_of(compatible=ORIN_NX, l4t="36.3.0", gpu=True)
PLAIN = facts_of(compatible=(), l4t=None, gpu=False)
BLOCK = "  new:\n    address: me@b:2222\n    target: orin-nx\n    jetpack: '6.0'\n"
FLOW = "new: {address: 'me@b:2222', target: orin-nx, jetpack: '6.0'}"
OLD = "devices:\n  old:\n    target: nano  # Why.\n"
# What stands between « and » is added, and nothing else changes.
LAYOUTS = {
    "last": f"{OLD}«{BLOCK}»",
    "not last": f"{OLD}    # gpu: false\n«{BLOCK}»\n# For all.\ndefaults:\n  user: x\n",
    "no final newline": f"{OLD[:-1]}«\n{BLOCK}»",
    "spaced": f"{OLD}\n  # Two.\n  two: {{target: nano}}\n«\n{BLOCK}»",
    "four spaces": f"{OLD}«{BLOCK}»".replace("  ", "    "),
    "CRLF and BOM": f"\ufeff{OLD}«{BLOCK}»".replace("\n", "\r\n"),
    "empty file": f"«devices:\n{BLOCK}»",
    "only comments": f"---\n# Boards.\n«devices:\n{BLOCK}»",
    "no section": f"defaults:\n  user: x\n  # port: 2\n«devices:\n{BLOCK}»...\n",
    "empty section": f"Devices:  # None yet.\n«{BLOCK}»\n# For all.\ndefaults: {{user: x}}\n",
    "empty section at the end": f"devices:«\n{BLOCK}»",
    "anchors": f"x-a: &a\n  target: nano\ndevices:\n  one:\n    <<: *a\n  two: *a\n«{BLOCK}»",
    "aliased section": f"x-all: &all\n  old:\n    target: nano\n«{BLOCK}»devices: *all\n",
    "block text": f"{OLD}    env:\n      A: |\n        # Text.\n«{BLOCK}»# End.\n",
    "flow": f"devices: {{old: {{target: nano}}«, {FLOW}»}}  # Why.\n",
    "flow with a comma": f"devices: {{ old: {{target: nano}},« {FLOW}» }}\n",
    "flow on lines": f"devices: {{\n  old: {{target: nano}}«,»  # Why.\n«  {FLOW}\n»}}\n",
    "flow with no section": f"{{defaults: {{user: x}}«, devices: {{{FLOW}}}»}}",
}


@pytest.fixture(scope="module")
def catalog():
    return Catalog.load()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "inventory.yaml"


@pytest.fixture
def added(catalog, path):
    """Adds a board that answers with `facts`, since no Jetson is at hand."""

    def added(text=None, facts=ORIN, name="new", address="me@b:2222", **options):
        if text is not None:
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return add(catalog, path, NewBoard(name, address, **options), lambda _: facts)

    return added


@pytest.mark.parametrize(
    ("layout", "encoding"), [*((name, "utf-8") for name in LAYOUTS), ("not last", "utf-16")]
)
def test_only_the_entry_is_added(added, path, layout, encoding):
    text = LAYOUTS[layout]
    device = added(re.sub("«[^»]*»", "", text).encode(encoding)).device
    assert path.read_bytes() == re.sub("[«»]", "", text).encode(encoding)
    assert (device.user, device.port, device.jetpack) == ("me", 2222, "6.0")


@pytest.mark.parametrize("empty", ["{}", "~", "null"])
def test_the_entry_takes_the_place_of_an_empty_value(added, path, empty):
    added(f"devices: {empty}  # None yet.\ndefaults:\n  user: x\n")
    assert path.read_text() == f"devices:  # None yet.\n{BLOCK}defaults:\n  user: x\n"


@pytest.mark.parametrize("devices", [{"old": {"target": "nano"}}, {}, None])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_json(added, path, devices, indent):
    added(json.dumps({"devices": devices}, indent=indent))
    assert list(json.loads(path.read_text())["devices"]) == [*(devices or ()), "new"]


def test_the_example_keeps_every_line(added, path):
    example = (Path(__file__).parents[2] / "inventory.yaml").read_text()
    added(example)
    assert path.read_text() == f"{example}\n{BLOCK}"


def test_a_link_and_its_files_mode_are_kept(added, path, tmp_path):
    real = tmp_path / "elsewhere/boards.yaml"
    real.parent.mkdir()
    real.touch(0o640)
    path.symlink_to(real)
    assert added(OLD, known_hosts=tmp_path / "keys").device.known_hosts == tmp_path / "keys"
    assert real.read_text() == f"{OLD}{BLOCK}    known_hosts: ./keys\n"
    assert (real.stat().st_mode & 0o777, list(real.parent.iterdir())) == (0o640, [real])


@pytest.mark.parametrize(
    ("defaults", "facts", "options", "expected"),
    [
        ("{target: nano, jetpack: 4.6, gpu: no}", ORIN, {}, ("orin-nx", "6.0", True)),
        ("{target: nano, jetpack: 4.6}", PLAIN, {}, ("debian", None, False)),
        ("{target: debian-cuda}", PLAIN, {}, ("debian", None, False)),
        (
            "{target: debian-cuda}",
            facts_of(compatible=(), l4t=None, gpu=True),
            {},
            ("debian-cuda", None, True),
        ),
        ("{jetpack: 5.1.2}", PLAIN, {"target": "Xavier"}, ("xavier", "5.1.2", False)),
        ("{}", facts_of(l4t="36.3.0", gpu=True), {"target": "orin"}, ("orin", "6.0", True)),
        ("{}", ORIN, {"jetpack": "6.2"}, ("orin-nx", "6.2", True)),
        (
            "{groups: [a, b]}\ngroups: {a: {gpu: no, target: nano}, b: {gpu: yes, target: tx2}}",
            ORIN,
            {},
            ("orin-nx", "6.0", True),
        ),
    ],
)
def test_the_entry_overrides_what_does_not_fit(added, path, defaults, facts, options, expected):
    added(f"defaults: {defaults}\n", facts, **options)
    (device,) = inventory.load(path)
    assert (device.target, device.jetpack, device.gpu) == expected


@pytest.mark.parametrize("name", ["no", "null", "1.10", "008"])
def test_a_name_that_yaml_would_misread_is_quoted(added, path, name):
    added(name=name, address="fd00::5", groups=["Lab, on"])
    (device,) = inventory.load(path)
    assert (device.name, device.address, device.groups) == (name, "fd00::5", ("lab", "on"))


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (OLD, {"name": "a b"}, "cannot be a device's name"),
        (OLD, {"address": "me:hunter2@b"}, "ADDRESS is not valid"),
        (OLD, {"jump": "gate,me:hunter2@b"}, "--jump is not valid"),
        (OLD, {"groups": [" "]}, "--group is empty"),
        (OLD, {"identity_file": Path("absent")}, "no key at absent"),
        (OLD, {"target": "orin-xn"}, "Did you mean orin-nx?"),
        (OLD, {"jetpack": "4.6"}, "no JetPack 4.6 for orin-nx"),
        (OLD, {"name": "OLD"}, "already has a device old, which differs in: address, user, port."),
        (OLD, {"name": "old", "address": "old", "groups": ["lab"]}, "differs in: groups."),
        ("devices: {old: }", {"name": "old", "address": "old"}, "--probe --host old"),
        (OLD, {"facts": facts_of(compatible=("nvidia,tegra999",))}, "a --target from"),
        (OLD, {"facts": facts_of(compatible=ORIN_NX, l4t="99.1.0")}, "a --jetpack from"),
        ("devcies:\n", {}, "line 1: unknown key"),
        ("devices: [a]\n", {}, "line 1: devices must hold keys"),
        (f"{OLD}    env:\n      A: |\n        no end", {}, "without changing other entries"),
        (
            "groups: {a: {torch: 2.1}, b: {torch: 2.2}}",
            {"groups": ["a", "b"]},
            "would not be valid: new is in the groups a and b",
        ),
    ],
)
def test_a_refusal_leaves_the_file_as_it_was(added, path, text, options, said):
    with pytest.raises(InputError) as caught:
        added(text, **options)
    whole = f"{caught.value.message} {caught.value.fix}"
    assert said in whole
    assert "hunter2" not in whole
    assert (path.read_text(), list(path.parent.iterdir())) == (text, [path])


def test_the_same_board_again_changes_nothing_but_another_port_is_refused(added, path):
    options = {"target": "Orin-NX", "jetpack": "6.0", "groups": ["lab"]}
    assert added(**options).is_new
    written = path.read_text()
    assert not added(**options).is_new
    with pytest.raises(InputError, match="differs in: port"):
        added(address="me@b")
    assert path.read_text() == written


def test_boards_that_are_added_side_by_side_are_all_kept(catalog, path):
    names = [f"b{number}" for number in range(6)]
    together = Barrier(len(names), timeout=60)

    def probe(_):
        together.wait()
        return ORIN

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: add(catalog, path, NewBoard(name, name), probe), names))
    assert sorted(device.name for device in inventory.load(path)) == names


def test_a_first_board_makes_an_inventory_that_reaches_it(farm, sshd):
    path, address = farm.folder / "lab/boards.yaml", f"{sshd.user}@127.0.0.1:{sshd.port}"
    command = ["devices", "add", "one", address, "--inventory=lab/boards.yaml", "--group=lab"]
    command += ["--identity-file=board/identity", "--known-hosts=new_hosts"]
    untrusted = farm(*command)
    assert (untrusted.code, path.exists()) == (4, False)
    assert "--accept-new-keys" in untrusted.err

    first = farm(*command, "--accept-new-keys", "--json")
    written = path.read_text()
    assert written == (
        f"devices:\n  one:\n    address: {address}\n    target: debian\n"
        + ("" if has_gpu() else "    gpu: false\n")
        + "    groups: [lab]\n    identity_file: ~/board/identity\n    known_hosts: ~/new_hosts\n"
    )
    (new,) = first.json["devices"]
    (probed,) = farm("devices", "--probe", "--json", "--inventory", path).json["devices"]
    assert new | {"facts": list(new["facts"])} == probed | {"facts": list(probed["facts"])}

    again = farm(*command)
    assert (again.code, path.read_text()) == (0, written)
    assert "already lists one, as debian" in again.out


def test_the_defaults_apply_to_the_probe(farm, sshd, path):
    with Sshd(farm.folder / "gate") as gate:
        gate.authorized_keys.write_text(sshd.authorized_keys.read_text())
        sshd.known_hosts.write_text(sshd.known_hosts.read_text() + gate.known_hosts.read_text())
        text = (
            f"defaults:\n  user: {sshd.user}\n  port: {sshd.port}\n  jump: 127.0.0.1:{gate.port}\n"
            "  identity_file: board/identity\n  known_hosts: board/known_hosts\n  jetpack: 6.2\n"
        )
        path.write_text(text)
        dead = farm("devices", "add", "b", f"127.0.0.1:{free_port()}", "--jump=none", "--json")
        assert (dead.code, dead.json["error"]["code"], path.read_text()) == (4, "unreachable", text)
        assert farm("devices", "add", "b", "127.0.0.1").code == 0
        assert (gate.logins, sshd.logins) == (1, 1)
    entry = "devices:\n  b:\n    address: 127.0.0.1\n    target: debian\n    jetpack: none\n"
    assert path.read_text().startswith(text + entry)


def test_an_option_before_add_is_not_ignored(farm, path):
    outcome = farm("devices", "--inventory=other.yaml", "add", "here", "local")
    assert (outcome.code, path.exists()) == (2, False)
    assert "before `add`" in outcome.err


def test_what_follows_two_dashes_is_no_option_of_farm(farm):
    outcome = farm("devices", "add", "--", "--json", "--host", "")
    assert (outcome.code, outcome.out) == (2, "")
    assert "--host is empty" not in outcome.err
