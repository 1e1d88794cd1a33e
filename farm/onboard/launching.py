"""Writes `run`, the script through which services, tests and shells enter a release."""

import re
import shlex
from pathlib import Path
from typing import Optional, Tuple

from .processes import BOARD_FAULT, WRONG_FILES, Failure
from .releases import Json, write

RESERVED: Tuple[str, ...] = ("FARM_RELEASE", "FARM_FILES", "FARM_OUTPUT", "FARM_GPU", "FARM_RUN")
RESERVED += ("VIRTUAL_ENV", "UID", "EUID", "PPID", "SHELLOPTS", "BASHOPTS", "BASH_VERSINFO")
IN_THE_RELEASE = re.compile(r"\$(\{)?FARM_(FILES|RELEASE)(?(1)\})(?=/|$)")
QUIETLY = {"FARM_QUIET_SETUP": "1"}  # A setup script may print a secret.
SETUP_FAILED, FOREIGN_TORCH = "setup-failed", "foreign-torch"

START = r"""#!/bin/bash
# `run COMMAND...` runs a command in this release, with its files, programs, `setup` and `env`.
[ $# -gt 0 ] || { echo "Usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }
_farm_command=("$@") _farm_folder=$PWD _farm_login=${HOME-}
set --
_farm_release=$(readlink -f -- "$0") && _farm_release=${_farm_release%/*}
# The installer removes no release on which this lock is held.
exec {_farm_lock}<"$_farm_release" && flock --shared --nonblock "$_farm_lock" 2>/dev/null
if [ -n "${FARM_QUIET_SETUP-}" ]; then exec {_farm_log}>/dev/null; else exec {_farm_log}>&2; fi
exec {_farm_errors}>&2
unset FARM_QUIET_SETUP

_farm_stop() {
    trap - EXIT
    echo "run: $1: $2" >&"$_farm_errors"
    exit 125
}

_farm_enter() {
    export FARM_RELEASE=$_farm_release FARM_FILES=$_farm_release/files PYTHONNOUSERSITE=1
    export VIRTUAL_ENV=$_farm_release/env
    local first=$VIRTUAL_ENV/bin:$_farm_release/programs/bin
    [[ ${PATH-} == "$first":* ]] || export PATH=$first${PATH:+:$PATH}
}

_farm_holds_torch() {
    case $1:${2##*/} in
        PYTHONPATH:*) [[ -e $2/torch/__init__.py || -e $2/torch.py ]] ;;
        LD_LIBRARY_PATH:*) [[ -e $2/libtorch.so || -e $2/libtorch_cpu.so || -e $2/libc10.so ]] ;;
        *:libtorch.so* | *:libtorch_*.so* | *:libc10*.so*) true ;;
        *) false ;;
    esac && [[ $(readlink -f -- "$2") != "$(readlink -f -- "$_farm_release/env")"/* ]]
}

# It stops if $1 has brought another torch in. Without $1, it takes the caller's torch out.
_farm_guard() {
    local name entries entry kept IFS
    [[ -z ${1-} || -z ${PYTHONHOME-} ]] || _farm_stop foreign-torch "$1 sets PYTHONHOME."
    unset PYTHONHOME
    for name in PYTHONPATH LD_LIBRARY_PATH LD_PRELOAD; do
        IFS=: kept=()
        [ "$name" != LD_PRELOAD ] || IFS=': '
        read -ra entries <<<"${!name-}"
        for entry in "${entries[@]}"; do
            if [[ -z $entry ]] || ! _farm_holds_torch "$name" "$entry"; then
                kept+=("$entry")
            elif [ -n "${1-}" ]; then
                _farm_stop foreign-torch "$1 puts another torch on $name."
            fi
        done
        [ "${#kept[@]}" = "${#entries[@]}" ] || export "$name=${kept[*]}"
    done
}

_farm_before() {
    _farm_script="The setup script $1"
    [[ -f $1 && -r $1 ]] || _farm_stop setup-failed "$_farm_script is missing or cannot be read."
    trap '_farm_stop setup-failed "$_farm_script ended the shell with status $?."' EXIT
}

_farm_after() {
    [ "$1" = 0 ] || _farm_stop setup-failed "$_farm_script ended with status $1."
    trap - EXIT
    _farm_guard "$_farm_script"
}

_farm_guard
_farm_enter
"""
# Not in a function, where the variables that a script declares would be local.
SOURCE = """\
_farm_before {path}
{{ . {path}; _farm_status=$?; set +euvx; }} </dev/null >&"$_farm_log" 2>&1
_farm_after "$_farm_status"
"""
AFTER_SETUP = """\
cd -- "$_farm_folder" 2>/dev/null
[[ ${{HOME-}} != {home} || -z $_farm_login ]] || HOME=$_farm_login
"""
END = """\
_farm_enter
exec {_farm_log}>&- {_farm_errors}>&-
exec -- "${_farm_command[@]}"
"""


def setup_path(typed: str, home: str) -> str:
    if IN_THE_RELEASE.match(typed):
        return typed
    return str(Path(home, re.sub(r"^(~|\$HOME|\$\{HOME\})/+", "", typed)))


def _in_bash(text: str) -> str:
    """It stays text, but it may start with one of the release's own folders."""
    own = IN_THE_RELEASE.match(text)
    if not own:
        return shlex.quote(text)
    folder = '"$_farm_release"' + "/files" * (own.group(2) == "FILES")
    return folder + shlex.quote(text[own.end() :])


def write_launcher(release: Path, description: Json, home: str) -> None:
    """Scripts get the `home` of the login that installs, whichever user runs the release."""
    parts = [START]
    if description.get("setup"):
        paths = (_in_bash(setup_path(each, home)) for each in description["setup"])
        parts += [f"export HOME={shlex.quote(home)}\n", *(SOURCE.format(path=p) for p in paths)]
        parts.append(AFTER_SETUP.format(home=shlex.quote(home)))
    for name, value in sorted(description.get("env", {}).items()):
        parts.append(f"export {shlex.quote(name)}={_in_bash(value)}\n")
    if description.get("env"):
        parts.append('_farm_guard "The inventory\'s env"\n')
    write(release / "run", "".join([*parts, END]), mode=0o755)


def refusal_in(output: str) -> Optional[Failure]:
    """Why `run` did not start its command, if it says so."""
    found = re.search(rf"^run: ({SETUP_FAILED}|{FOREIGN_TORCH}): (.*)", output, re.MULTILINE)
    if not found:
        return None
    if found.group(1) == FOREIGN_TORCH:
        fix = "Take that out. A release runs only with its own torch."
        return Failure(WRONG_FILES, FOREIGN_TORCH, found.group(2), fix)
    fix = "Put it on the board, or correct `setup`. `farm shell` shows what it prints."
    return Failure(BOARD_FAULT, SETUP_FAILED, found.group(2), fix)
