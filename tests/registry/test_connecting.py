"""Addresses, logins, tokens, certificates and keys."""

import http.server
import json
import subprocess
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import contextmanager
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding

from farm.devices import inventory
from farm.errors import InputError, LabError
from farm.model.repository import Repository
from farm.registry import connection
from farm.registry.client import Blob, Client
from farm.registry.signing import fingerprint, private_key, trusted_keys
from tests.support.registry import PASSWORD, USER, logged_in, make_keys, registry
from tests.support.sshd import free_port

BLOB = Blob.of("greeting", b"hello")
BASIC = f"Basic {b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"


def round_trip(address, client=None):
    client = client or Client(Repository(address, "team/builds"), writes=True)
    client.upload(BLOB, lambda: [b"hello"])
    return client.read(BLOB)


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return tmp_path / "config.json"


@contextmanager
def answering(answer):
    """A server on loopback. `answer` takes the request, and gives a status, headers and a body."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def certificate(folder):
    key, signed = folder / "server.key", folder / "server.crt"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=farm"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", signed]
    subprocess.run(command, check=True, capture_output=True)
    return key, signed


def test_a_wrong_or_missing_login_is_named_without_the_password(server, config):
    _, address = server
    with pytest.raises(LabError, match="anybody without a login") as missing:
        round_trip(address)
    logged_in(config.parent, address, password="open barley")
    with pytest.raises(LabError, match=f"the login in {config}") as wrong:
        round_trip(address)
    assert missing.value.code == wrong.value.code == "registry-denied"
    assert f"docker login {address}" in wrong.value.fix and "barley" not in wrong.value.message


def test_credential_helpers(server, config, monkeypatch):
    _, address = server
    helper = config.with_name("docker-credential-vault")
    login = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper.write_text(f"#!/bin/sh\n[ $1 = get ] && [ $(cat) = {address} ] && echo '{login}'\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(config.parent), prepend=":")
    for settings in (
        {"credsStore": "vault"},
        {"credHelpers": {address: "vault"}, "credsStore": "x"},
    ):
        config.write_text(json.dumps(settings | {"auths": {address: {}}}))
        assert round_trip(address) == b"hello"
    config.write_text(json.dumps({"credsStore": "absent"}))
    with pytest.raises(LabError, match="docker-credential-absent"):
        round_trip(address)


def test_tokens_as_most_hosted_registries_give_them(tmp_path, config):
    key, signed = certificate(tmp_path)
    signer, given = serialization.load_pem_private_key(key.read_bytes(), None), []

    def part(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        return urlsafe_b64encode(content).rstrip(b"=")

    def issue(asked):
        body = asked.rfile.read(int(asked.headers.get("Content-Length", 0))).decode()
        form = parse_qs(body or asked.path.partition("?")[2])
        if asked.headers["Authorization"] != BASIC and form.get("refresh_token") != ["refresh"]:
            return 401, {}, b""
        kind, name, actions = form["scope"][0].split(":")
        claims = {"iss": "farm", "aud": form["service"][0], "exp": int(time.time()) + 600}
        claims["access"] = [{"type": kind, "name": name, "actions": actions.split(",")}]
        chain = ["".join(signed.read_text().splitlines()[1:-1])]
        text = part({"alg": "RS256", "typ": "JWT", "x5c": chain}) + b"." + part(claims)
        token = text + b"." + part(signer.sign(text, padding.PKCS1v15(), hashes.SHA256()))
        given.append(actions)
        return 200, {}, json.dumps({"access_token" if body else "token": token.decode()}).encode()

    with answering(issue) as issuer:
        token = {"realm": f"http://{issuer}/token", "service": "it", "issuer": "farm"}
        auth = {"token": token | {"rootcertbundle": str(signed)}}
        with registry(tmp_path / "storage", auth=auth) as address:
            with pytest.raises(LabError, match="without a login"):
                round_trip(address)
            logged_in(config.parent, address)
            writer = Client(Repository(address, "team/builds"), writes=True)
            assert round_trip(address, writer) == b"hello"
            writer._connection._authorization += "expired"
            assert round_trip(address, writer) == b"hello"
            config.write_text(json.dumps({"auths": {address: {"identitytoken": "refresh"}}}))
            assert Client(Repository(address, "team/builds")).read(BLOB) == b"hello"
    assert given == ["pull,push", "pull,push", "pull"]


def test_a_private_authority_counts_where_docker_looks_for_it(tmp_path, monkeypatch):
    key, signed = certificate(tmp_path)
    monkeypatch.setattr(connection, "CERTIFICATES", tmp_path)
    tls = {"tls": {"certificate": str(signed), "key": str(key)}}
    with registry(tmp_path / "storage", http=tls) as address:
        with pytest.raises(LabError, match="CERTIFICATE_VERIFY_FAILED") as unknown:
            round_trip(address)
        assert f"{tmp_path}/{address}/ca.crt" in unknown.value.fix
        (tmp_path / address).mkdir()
        signed.rename(tmp_path / address / "ca.crt")
        assert round_trip(address) == b"hello"


def test_a_redirect_gets_no_login_and_pages_of_tags_add_up(config):
    seen = []

    def storage(asked):
        seen.append(asked.headers["Authorization"])
        return 200, {}, b"hello"

    def front(asked):
        if asked.headers["Authorization"] != BASIC:
            return 401, {"WWW-Authenticate": 'Basic realm="it"'}, b""
        if "blobs" in asked.path:
            return 307, {"Location": f"http://{elsewhere}/file"}, b""
        if asked.path.endswith("last=a"):
            return 200, {}, b'{"tags": ["b"]}'
        return 200, {"Link": '</v2/it/tags/list?last=a>; rel="next"'}, b'{"tags": ["a"]}'

    with answering(storage) as elsewhere, answering(front) as address:
        logged_in(config.parent, address)
        client = Client(Repository(address, "it"))
        assert (client.read(BLOB), seen, client.tags()) == (b"hello", [None], ["a", "b"])


def test_a_busy_registry_is_asked_again():
    answers = iter([(200, {}, b""), (500, {}, b""), (200, {}, b'{"tags": ["a"]}')])
    with answering(lambda _: next(answers)) as address:
        assert Client(Repository(address, "it")).tags() == ["a"]


def test_plain_http_is_for_loopback_only(monkeypatch):
    with answering(lambda _: (200, {}, b"{}")) as address:
        assert Client(Repository(address, "it")).tags() == []
        monkeypatch.setattr(connection, "is_loopback", lambda _: False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(LabError, match="SSL"):
            Client(Repository(address, "it")).tags()

    other = f"127.0.0.1:{free_port()}"
    monkeypatch.setattr(connection, "is_loopback", lambda url: other not in url)
    redirect = 307, {"Location": f"http://{other}/"}, b""
    with (
        answering(lambda asked: redirect if "tags" in asked.path else (200, {}, b"")) as address,
        pytest.raises(LabError, match="plain HTTP is for loopback only"),
    ):
        Client(Repository(address, "it")).tags()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" https://GHCR.io/Team/builds/ ", "ghcr.io/team/builds"),
        ("oci://localhost/builds", "localhost/builds"),
        ("http://[::1]:5000/builds", "[::1]:5000/builds"),
        ("team/builds", "host and a path"),
        ("ghcr.io", "host and a path"),
        ("ghcr.io/team/../builds", "host and a path"),
        ("ghcr.io/team/builds:latest", "without a tag"),
        ("http://registry.example.com/builds", "loopback only"),
        ("me:secret@ghcr.io/builds", "without a user or password"),
    ],
)
def test_repositories_as_people_type_them(tmp_path, typed, meant):
    (path := tmp_path / "inventory.yaml").write_text(f"Registry: '{typed}'\ntrust: [a.pub, b.pub]")
    try:
        assert inventory.sharing(path) == (
            Repository(*meant.split("/", 1)),
            (tmp_path / "a.pub", tmp_path / "b.pub"),
        )
    except InputError as error:
        assert meant in error.fix and "line 1" in error.message and "secret" not in error.message


def test_a_registry_needs_trust_unless_its_key_only_holds_an_anchor(tmp_path):
    (path := tmp_path / "inventory.yaml").write_text("registry: ghcr.io/a/b\ndevices: {}")
    with pytest.raises(InputError, match="go together"):
        inventory.load(path)
    path.write_text("registry: &registry ghcr.io\ndevices: {}")
    assert (inventory.load(path), inventory.sharing(path)) == ([], None)


def test_keys_as_people_save_them(tmp_path):
    (key, public), (_, other) = make_keys(tmp_path / "a"), make_keys(tmp_path / "b", "P-256")
    own, file = fingerprint(private_key(key).public_key()), tmp_path / "keys.pem"
    file.write_text(f"Zoë\n{other.read_text()}{public.read_text()}", "utf-8-sig", newline="\r\n")
    assert [*trusted_keys([file])] == [*trusted_keys([other]), own]

    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "ssh"], check=True)
    encrypt = ["openssl", "pkey", "-in", key, "-aes256", "-passout", "pass:words", "-out", file]
    subprocess.run(encrypt, check=True)
    for path, words in {
        public: "holds no private key",
        file: "has a passphrase",
        tmp_path / "ssh": "as openssl writes it",
        make_keys(tmp_path / "c", "P-384")[0]: "not an Ed25519 or P-256",
        tmp_path / "absent": "Cannot read",
        tmp_path / key.read_text(): "in place of its file",
    }.items():
        with pytest.raises(InputError, match=words):
            private_key(path)
    with pytest.raises(InputError, match="holds no public key"):
        trusted_keys([key])


def test_a_key_that_the_inventory_does_not_trust_is_not_used(team):
    (ours,) = team.machines("ours")
    ours.build()
    (ours.folder / "inventory.yaml").write_text(f"registry: {team.repository}\ntrust: ../team.pub")
    assert ours.refusal("push", "--key", make_keys(ours.folder / "x")[0], "--json")[1] == "bad-key"
    checking = "push", "--key", team.key, "--check"
    assert (ours(*checking).code, ours(*checking, env={"DOCKER_CONFIG": "none"}).code) == (0, 4)
    assert team.requests("PUT", "") == 0
    assert ours("push", "--key", "/dev/stdin", stdin=team.key.read_text()).code == 0
