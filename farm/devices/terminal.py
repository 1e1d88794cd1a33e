"""Joins this process's stdin, stdout and stderr to one command on a board."""

import os
import select
import shutil
import signal
import subprocess
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import paramiko

from farm.devices.shell import POLL_SECONDS, Shell, link_lost
from farm.devices.ssh import SshShell
from farm.devices.workspace import BLOCK_BYTES

LINGER_SECONDS = 15  # A daemon that the command started may keep its output open.


def attach(shell: Shell, arguments: Sequence[str]) -> int:
    """Returns the command's exit code. It gets a terminal if this process is wholly on one."""
    if not isinstance(shell, SshShell):
        return _run_here(arguments)
    has_terminal = all(map(os.isatty, (0, 1, 2)))
    # After `sh`, a signal that kills the command shows in the exit code, as 128 and its number.
    command = ["sh", "-c", '"$@"; exit $?', "sh", *arguments] if not has_terminal else arguments
    with (
        closing(
            shell.open(command, shutil.get_terminal_size() if has_terminal else None)
        ) as channel,
        _raw_terminal(channel) if has_terminal else nullcontext(),
    ):
        threading.Thread(target=_send_input, args=(channel,), daemon=True).start()
        _show_output(channel)
        code = channel.recv_exit_status()
    if code < 0 and shell.is_lost(channel):
        raise link_lost(shell.device)
    return code % 256


def _run_here(arguments: Sequence[str]) -> int:
    earlier = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the command's.
    try:
        code = subprocess.run(arguments, cwd=Path.home()).returncode
    finally:
        signal.signal(signal.SIGINT, earlier)
    return code if code >= 0 else 128 - code


@contextmanager
def _raw_terminal(channel: paramiko.Channel) -> Iterator[None]:
    settings = termios.tcgetattr(0)
    earlier = signal.signal(signal.SIGWINCH, lambda *_: channel.resize_pty(*os.get_terminal_size()))
    tty.setraw(0, termios.TCSADRAIN)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
        signal.signal(signal.SIGWINCH, earlier)


def _send_input(channel: paramiko.Channel) -> None:
    with suppress(OSError, EOFError):
        while data := os.read(0, BLOCK_BYTES):
            channel.sendall(data)
    with suppress(OSError, EOFError):
        channel.shutdown_write()


def _show_output(channel: paramiko.Channel) -> None:
    streams = (
        (channel.recv_ready, channel.recv, sys.stdout.buffer),
        (channel.recv_stderr_ready, channel.recv_stderr, sys.stderr.buffer),
    )
    has_ended, heard_at = False, time.monotonic()
    while not has_ended:
        if not channel.exit_status_ready():
            heard_at = time.monotonic()
        elif channel.eof_received or channel.closed or time.monotonic() > heard_at + LINGER_SECONDS:
            has_ended = True
        select.select([channel], [], [], POLL_SECONDS)
        for is_ready, receive, stream in streams:
            while is_ready():
                stream.write(receive(BLOCK_BYTES))
                stream.flush()
                heard_at = time.monotonic()
