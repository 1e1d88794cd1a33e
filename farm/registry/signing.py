"""Keys, and the DSSE envelope that holds a signed statement."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.hashes import SHA256
from pydantic import Field

from farm.errors import InputError
from farm.model.value import Value
from farm.paths import expand_home

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MAX_KEY_BYTES = 1 << 20
MAKE_A_KEY = "Make one with `openssl genpkey -algorithm ed25519 -out farm.key`."
MAKE_IT_PUBLIC = "Make it with `openssl pkey -in farm.key -pubout -out farm.pub`."
_BLOCK = re.compile(r"-----BEGIN ([A-Z ]*)(PUBLIC|PRIVATE) KEY-----.*?-----END [A-Z ]+-----", re.S)

PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey
PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey


class Signature(Value):
    keyid: str = ""  # It is only a hint for people, and is not signed.
    sig: str


class Envelope(Value):
    payload_type: str = Field(alias="payloadType")
    payload: str
    signatures: tuple[Signature, ...] = Field(max_length=100)

    @classmethod
    def signed(cls, statement: bytes, key: PrivateKey) -> "Envelope":
        """The same statement always gets the same signature, so a repeated push sends nothing."""
        message = _to_sign(PAYLOAD_TYPE, statement)
        if isinstance(key, ec.EllipticCurvePrivateKey):
            signature = key.sign(message, ec.ECDSA(SHA256(), deterministic_signing=True))
        else:
            signature = key.sign(message)
        own = Signature(keyid=fingerprint(key.public_key()), sig=b64encode(signature).decode())
        payload = b64encode(statement).decode()
        return cls(payload_type=PAYLOAD_TYPE, payload=payload, signatures=(own,))

    @property
    def statement(self) -> bytes:
        return b64decode(self.payload)

    def is_signed_by(self, key: PublicKey) -> bool:
        message = _to_sign(self.payload_type, self.statement)
        is_right = (_verifies(key, each.sig, message) for each in self.signatures)
        return self.payload_type == PAYLOAD_TYPE and any(is_right)


def fingerprint(key: PublicKey) -> str:
    der = key.public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return hashlib.sha256(der).hexdigest()


def private_key(path: Path) -> PrivateKey:
    def load(block: bytes) -> object:
        return serialization.load_pem_private_key(block, password=None)

    key: PrivateKey = next(_keys(path, "PRIVATE", load, MAKE_A_KEY))
    return key


def trusted_keys(paths: Iterable[Path]) -> dict[str, PublicKey]:
    """By their fingerprints. A file may hold several."""
    load = serialization.load_pem_public_key
    keys = (key for path in paths for key in _keys(path, "PUBLIC", load, MAKE_IT_PUBLIC))
    return {fingerprint(key): key for key in keys}


def _keys(path: Path, kind: str, load: Callable[[bytes], object], fix: str) -> Iterator[Any]:
    if "-----BEGIN" in str(path):
        raise InputError("bad-key", "A key was given in place of its file.", "Name the file.")
    try:
        with expand_home(path).open(encoding="ascii", errors="ignore") as file:
            text = file.read(MAX_KEY_BYTES)
    except OSError as error:
        raise InputError("bad-key", f"Cannot read {path}: {error.strerror}.", fix) from error
    if not (blocks := [block for block in _BLOCK.finditer(text) if block[2] == kind]):
        raise InputError("bad-key", f"{path} holds no {kind.lower()} key in PEM form.", fix)
    for block in blocks:
        if "ENCRYPTED" in block[0][:100]:
            fix = "Give `--key <(openssl pkey -in FILE)`, and openssl will ask for it."
            raise InputError("bad-key", f"The key in {path} has a passphrase.", fix)
        try:
            key = load(block[0].encode())
        except (ValueError, UnsupportedAlgorithm):
            key = None
        is_p256 = isinstance(getattr(key, "curve", None), ec.SECP256R1)
        if not (is_p256 or isinstance(key, ed25519.Ed25519PrivateKey | ed25519.Ed25519PublicKey)):
            message = f"The key in {path} is not an Ed25519 or P-256 key as openssl writes it."
            raise InputError("bad-key", message, fix)
        yield key


def _to_sign(kind: str, payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(kind.encode()), kind.encode(), len(payload), payload)


def _verifies(key: PublicKey, signature: str, message: bytes) -> bool:
    try:
        if isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(b64decode(signature), message, ec.ECDSA(SHA256()))
        else:
            key.verify(b64decode(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True
