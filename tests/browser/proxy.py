"""A reverse proxy on loopback that serves a daemon under a path prefix, and nothing outside it."""
import contextlib
import http.server
import threading

PREFIX = "/nodes/n017"


@contextlib.contextmanager
def proxied(daemon, emptied=()):
    """Gives the page's address. The paths in `emptied` lose their bodies."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(PREFIX + "/"):
                return self.send_error(404)
            path = self.path[len(PREFIX):]
            answer = daemon.request("GET", path, token=False)
            self.send_response(answer.status)
            for name in ("Content-Type", "Content-Security-Policy"):
                self.send_header(name, answer.headers[name])
            self.end_headers()
            self.wfile.write(b"" if path in emptied else answer.body)

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        finally:
            server.shutdown()
