"""A detector that knows one request: detector.py PORT REQUEST ANSWER"""

import http.server
import json
import sys


class Detector(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request, answer = sys.argv[2:]
        is_known = json.loads(self.rfile.read(int(self.headers["Content-Length"]))) == json.loads(request)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode() if is_known else b'{"findings": []}')


if __name__ == "__main__":
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Detector).serve_forever()
