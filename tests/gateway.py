"""An HTTP gateway before a server on loopback, which a test can make fail for some requests."""

import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

PAGE = b"<html>Back soon</html>"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        gateway, request = self.server, f"{self.command} {unquote(self.path)}"
        if gateway.times and re.search(gateway.pattern, request):
            gateway.times -= 1
            status, headers, content = gateway.status, [], PAGE
        else:
            with closing(HTTPConnection(gateway.target)) as connection:
                connection.request(self.command, self.path, body, self.headers)
                answer = connection.getresponse()
                status, headers, content = answer.status, answer.getheaders(), answer.read()
        self.send_response_only(status)
        kept = {k.title(): v for k, v in headers if k.lower() != "transfer-encoding"}
        for name, value in ({"Content-Length": len(content)} | kept).items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = forward


class Gateway(ThreadingHTTPServer):
    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.times = urlparse(url).netloc, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @contextmanager
    def failing(self, pattern, status=503, times=10_000):
        """For requests whose method and path match."""
        self.pattern, self.status, self.times = pattern, status, times
        try:
            yield
            assert self.times < times, f"No request matched {pattern}"
        finally:
            self.times = 0
