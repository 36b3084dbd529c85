"""A front for a server that has no TLS of its own. It takes only a client with a certificate."""

import asyncio
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


@asynccontextmanager
async def tls_front(behind, folder):
    """Gives its address, and the variables with which a client gets in. Both ends use one certificate."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=front"
    extensions = "-addext subjectAltName=DNS:front.test -addext basicConstraints=critical,CA:FALSE"
    command = [*request.split(), *extensions.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(*behind.split(":"))
        with suppress(asyncio.CancelledError):  # the test has ended
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    front = await asyncio.start_server(relay, "127.0.0.1", ssl=context)
    variables = {
        "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(certificate),
        "TEMPORAL_TLS_SERVER_NAME": "front.test",
        "TEMPORAL_TLS_CLIENT_CERT_PATH": str(certificate),
        "TEMPORAL_TLS_CLIENT_KEY_PATH": str(key),
    }
    try:
        yield f"127.0.0.1:{front.sockets[0].getsockname()[1]}", variables
    finally:
        front.close()
