"""CTranslate2 behind a threaded server, as the open servers have it: ct2_server.py MODEL SPIECE PREFIX

Each request to /translate is one call of a shared translator, in int8 with a beam of 4, which has a worker for each core.
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ctranslate2 import Translator
from sentencepiece import SentencePieceProcessor

translator = Translator(sys.argv[1], compute_type="int8", inter_threads=len(os.sched_getaffinity(0)), intra_threads=1)
pieces = SentencePieceProcessor(sys.argv[2])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["q"]
        result = translator.translate_batch([[*pieces.encode(sys.argv[3] + text, out_type=str), "</s>"]], beam_size=4)
        body = json.dumps({"translatedText": pieces.decode(result[0].hypotheses[0])}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 128
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"listening at http://127.0.0.1:{server.server_port}", file=sys.stderr, flush=True)
server.serve_forever()
