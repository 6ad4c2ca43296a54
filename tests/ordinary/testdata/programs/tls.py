import asyncio
import http.client
import http.server
import os
import ssl
import threading

certificate = os.environ["CERTIFICATE"]
serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
serving.load_cert_chain(certificate)
serving.sni_callback = lambda sock, name, context: print("asked for", name)
trusting = ssl.create_default_context(cafile=certificate)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(self.path.encode())


def get(context):
    connection = http.client.HTTPSConnection(*server.server_address, context=context)
    connection.request("GET", "/blocking")
    return connection.getresponse().read()


async def get_later():
    reader, writer = await asyncio.open_connection(*server.server_address, ssl=trusting)
    writer.write(b"GET /asyncio HTTP/1.0\r\n\r\n")
    answer = await reader.readuntil(b"/asyncio")
    writer.close()
    return writer.get_extra_info("peercert")["subjectAltName"], answer


with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    server.socket = serving.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
        print(get(trusting))
        print(asyncio.run(get_later()))
        get(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ssl.SSLCertVerificationError as error:
        print(error.verify_message)
    finally:
        server.shutdown()
