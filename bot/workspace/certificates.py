"""Making the programs in the sandbox trust the certificate authorities that the system trusts."""

import contextlib
import functools
import re
import shutil
import ssl
import warnings
from collections.abc import Mapping
from pathlib import Path

BUNDLES = """/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem
/etc/ssl/cert.pem"""
# uv, Go and OpenSSL read the first.
VARIABLES = """SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_CERT GIT_SSL_CAINFO
CARGO_HTTP_CAINFO"""
PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
JKS_MAGIC = b"\xfe\xed\xfe\xed"
JKS_CERTIFICATE = re.compile(rb"\x00\x05X\.509(.{4})", re.DOTALL)


def certificate_settings(given: Mapping[str, str]) -> dict[str, str]:
    """A bundle for every variable that `given` lacks: its SSL_CERT_FILE, or else the system's."""
    candidates = [given.get("SSL_CERT_FILE", ""), *BUNDLES.split()]
    bundle = next((Path(each).resolve() for each in candidates if Path(each).is_file()), None)
    return {name: str(bundle) for name in VARIABLES.split() if bundle and name not in given}


def java_store(env: Mapping[str, str]) -> Path | None:
    """The trust store of the Java that commands with these variables use."""
    java = shutil.which("java", path=f"{env['JAVA_HOME']}/bin" if "JAVA_HOME" in env else env["PATH"])
    if not java:
        return None
    home = Path(java).resolve().parent.parent
    stores = (home / "lib/security/cacerts", home / "jre/lib/security/cacerts")
    return next((store.resolve() for store in stores if store.is_file()), None)


def extended_java_store(store: Path, bundle: Path) -> bytes | None:
    """Java's own authorities and the bundle's as PKCS #12, or None if Java lacks none."""
    try:
        return _extended(store, bundle, (store.stat().st_mtime_ns, bundle.stat().st_mtime_ns))
    except (OSError, ValueError):
        # A store that we can't read is one that an operator made, and stays as it is.
        return None


@functools.lru_cache(maxsize=16)
def _extended(store: Path, bundle: Path, changed: tuple[int, int]) -> bytes | None:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, pkcs12

    with warnings.catch_warnings():
        # Some old roots have serial numbers that the library warns of.
        warnings.simplefilter("ignore")
        data = store.read_bytes()
        if data.startswith(JKS_MAGIC):
            own = {data[at.end() : at.end() + int.from_bytes(at[1])] for at in JKS_CERTIFICATE.finditer(data)}
        else:
            held = pkcs12.load_pkcs12(data, None).additional_certs
            own = {each.certificate.public_bytes(Encoding.DER) for each in held}
        system = set(map(ssl.PEM_cert_to_DER_cert, PEM.findall(bundle.read_text(errors="replace"))))
        if system <= own:
            return None
        entries = []
        for number, der in enumerate(sorted(own | system)):
            with contextlib.suppress(ValueError):
                entries.append(
                    pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(der), b"ca%d" % number)
                )
        return pkcs12.serialize_java_truststore(entries, NoEncryption())
