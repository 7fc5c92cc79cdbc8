"""A vault's own certificate authority, and the credentials that it gives out."""

import hashlib
import json
import re
import ssl
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ..auditlog.input import _files
from ..auditlog.sealed import lines
from ..core.errors import InputError
from . import durable

SERVER_NAME = "ellipsis-vault"
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)
REPLACED = "replaced"
"""A file that marks a log which the next board of its name need not continue."""
MAX_GUARDED = 200
"""Their names must fit in a credential."""
_HOST = re.compile(r"[A-Za-z0-9._:-]{1,199}")
_PEM = serialization.Encoding.PEM
_MAX_CREDENTIAL = 16384
# A Pi has no clock, so certificates hold at any date, until they are revoked.
_VALID = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class Role(StrEnum):
    BOARD = "board"
    ADMIN = "admin"
    PEER = "peer"


@dataclass(frozen=True)
class Holder:
    name: str
    role: Role
    boards: tuple[str, ...] = field(default=(), compare=False)
    """Those that a peer guards: all that were enrolled when it was."""


def _holder(entry: Path) -> Holder:
    try:
        fields = json.loads(entry.read_bytes())
        return Holder(fields["name"], Role(fields["role"]), tuple(fields.get("boards", ())))
    except (ValueError, LookupError, TypeError):
        cause = "this entry is damaged: remove it, and enrol its holder again"
        raise InputError(cause, entry) from None


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError("a name has up to 63 letters, digits, dots, dashes and underscores")


def _key_pem(key: Ed25519PrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _read_key(path: Path) -> Ed25519PrivateKey:
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, Ed25519PrivateKey)
    return key


def _certify(
    name: str, key: Ed25519PrivateKey, signer: Ed25519PrivateKey, use: x509.ObjectIdentifier | None
) -> x509.Certificate:
    """Without a use it is the authority's own."""

    def named(text: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

    issuer = named(f"Ellipsis vault {lines.public(signer)[:12]}")
    builder = x509.CertificateBuilder(
        issuer,
        named(name) if use else issuer,
        key.public_key(),
        x509.random_serial_number(),
        *_VALID,
    )
    usage = x509.KeyUsage(bool(use), False, False, False, False, not use, False, False, False)
    builder = builder.add_extension(x509.BasicConstraints(not use, None if use else 0), True)
    builder = builder.add_extension(usage, True)
    extensions: list[x509.ExtensionType] = [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    if use:
        extensions.append(x509.ExtendedKeyUsage([use]))
    if use == ExtendedKeyUsageOID.SERVER_AUTH:
        extensions.append(x509.SubjectAlternativeName([x509.DNSName(name)]))
    for extension in extensions:
        builder = builder.add_extension(extension, False)
    return builder.sign(signer, None)


class Authority:
    """The keys in a vault's folder, and the list of the certificates that are still good."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._keys, self._holders = folder / "keys", folder / "holders"
        if not (folder / "vault.pub").exists():
            raise InputError("this is no vault: make one with 'ellipsis vault init'", folder)
        try:
            self.public = lines.Line((folder / "vault.pub").read_bytes())
            if self.public.number("version") > lines.VERSION:
                raise lines.MalformedError("it was made by a later version of Ellipsis")
            self.signing_key = _read_key(self._keys / "signing.pem")
        except (lines.MalformedError, ValueError) as error:
            raise InputError(f"the vault cannot be opened: {error}", folder) from None

    @classmethod
    def create(cls, folder: Path) -> "Authority":
        if folder.exists() and any(folder.iterdir()):
            raise InputError("a new vault needs an empty folder", folder)
        for part in ("", "keys", "holders", "boards"):
            durable.make_folder(folder / part)
        top, server, signing = (Ed25519PrivateKey.generate() for _ in range(3))
        own = _certify(SERVER_NAME, server, top, ExtendedKeyUsageOID.SERVER_AUTH)
        for name, text in {
            "keys/authority.pem": _key_pem(top),
            "keys/authority.crt": _certify("", top, top, None).public_bytes(_PEM),
            "keys/server.pem": own.public_bytes(_PEM) + _key_pem(server),
            "keys/signing.pem": _key_pem(signing),
            "vault.pub": lines.sign(signing, "vault", {"version": lines.VERSION}),
        }.items():
            durable.replace(folder / name, text)
        return cls(folder)

    def _registry(self) -> dict[Path, Holder]:
        found = {}
        for path in self._holders.glob("[0-9a-f]" * 64):
            # It may be revoked meanwhile.
            with suppress(FileNotFoundError):
                found[path] = _holder(path)
        return found

    def changed(self) -> int:
        """When the list of holders last did."""
        return self._holders.stat().st_mtime_ns

    def holders(self) -> list[Holder]:
        return list(self._registry().values())

    def _entry(self, certificate: bytes) -> Path:
        return self._holders / hashlib.sha256(certificate).hexdigest()

    def holder(self, certificate: bytes) -> Holder | None:
        try:
            return _holder(self._entry(certificate))
        except (FileNotFoundError, InputError):
            return None

    def _with_boards(self, peer: Holder) -> Holder:
        boards = sorted(holder.name for holder in self.holders() if holder.role == Role.BOARD)
        if not boards:
            raise InputError("a peer guards this vault's boards: enrol one first", self.folder)
        if len(boards) > MAX_GUARDED:
            raise InputError(f"a peer guards at most {MAX_GUARDED} boards of a vault", self.folder)
        return Holder(peer.name, peer.role, tuple(boards))

    def issue(self, holder: Holder, host: str, port: int, replace: bool = False) -> bytes:
        """With `replace`, the earlier credential of that name is revoked."""
        check_name(holder.name)
        if not _HOST.fullmatch(host):
            raise InputError(f"'{host}' is not a host's name or address")
        if holder.role == Role.PEER:
            holder = self._with_boards(holder)
        # A folder's name may be blind to letter case.
        same = [other for other in self.holders() if other.name.lower() == holder.name.lower()]
        if same and not (replace and same == [holder]):
            advice = "give --replace" if same == [holder] else "revoke it first"
            raise InputError(f"{same[0].name} is enrolled already: {advice}", self.folder)
        if same:
            self.revoke(holder.name)
        if holder.role == Role.BOARD and (log := self.folder / "boards" / holder.name).is_dir():
            durable.replace(log / REPLACED, b"")
        key, top = Ed25519PrivateKey.generate(), _read_key(self._keys / "authority.pem")
        certificate = _certify(holder.name, key, top, ExtendedKeyUsageOID.CLIENT_AUTH)
        entry = self._entry(certificate.public_bytes(serialization.Encoding.DER))
        durable.replace(entry, json.dumps(vars(holder)).encode())
        head = f"ellipsis-credential 1\nname {holder.name}\nrole {holder.role}\n"
        head += f"address {host} {port}\n"
        head += f"boards {' '.join(holder.boards)}\n" if holder.boards else ""
        parts = (
            certificate.public_bytes(_PEM),
            _key_pem(key),
            (self._keys / "authority.crt").read_bytes(),
        )
        return head.encode() + self.public.text + b"".join(parts)

    def revoke(self, name: str) -> None:
        found = [path for path, holder in self._registry().items() if holder.name == name]
        if not found:
            raise InputError(f"nobody named {name} is enrolled", self.folder)
        for path in found:
            path.unlink()
        durable.sync(self._holders)

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.verify_mode = ssl.CERT_REQUIRED
        context.num_tickets = 0
        context.load_cert_chain(self._keys / "server.pem")
        context.load_verify_locations(self._keys / "authority.crt")
        return context


class Credential:
    def __init__(self, path: Path) -> None:
        raw = _files.read_whole(path, _MAX_CREDENTIAL).decode("utf-8-sig", "replace")
        text = "".join(f"{line.strip()}\n" for line in raw.splitlines() if line.strip())
        address = re.search(r"^address (\S+) (\d{1,5})$", text, re.MULTILINE)
        public = re.search(rf"^{re.escape(lines.PREFIX.decode())}.*\n", text, re.MULTILINE)
        parts = re.findall(r"-----BEGIN [^-]+-----[^-]+-----END [^-]+-----\n", text)
        try:
            if not (text.startswith("ellipsis-credential 1\n") and address and public):
                raise ValueError
            own, key, authority = parts
            head = dict(re.findall(r"^(name|role|boards) (.+)$", text, re.MULTILINE))
            self.name, self.role = head.get("name", ""), head.get("role")
            self.boards = head.get("boards", "").split()
            if not all(map(NAME.fullmatch, self.boards)) or (self.role == Role.PEER) != bool(
                self.boards
            ):
                raise ValueError
            self.host, self.port = address[1], int(address[2])
            self.vault = lines.Line(public[0].encode())
            self.context = ssl.create_default_context(cadata=authority)
            self.context.minimum_version = ssl.TLSVersion.TLSv1_3
            with tempfile.NamedTemporaryFile("w") as file:
                print(own, key, sep="", file=file, flush=True)
                self.context.load_cert_chain(file.name)
        except (ValueError, ssl.SSLError, lines.MalformedError):
            raise InputError("this is not a credential from 'ellipsis vault enrol'", path) from None
