"""A server on loopback that plays a proxy, or a clickroll that misbehaves."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def stand_in(answer, tls=None):
    """Gives its URL. `answer(request)` returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, headers, body = answer(self)
            with suppress(ConnectionError):  # the client may have given up
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def relay(server, request):
    """What a real server answers to the request."""
    reply = server.call(request.command, request.path, request.body)
    return reply.status, dict(reply.headers), reply.body
