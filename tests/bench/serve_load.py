"""The clients of serve.sh. Each part starts the server's command itself, and calls only that.

serve_load.py speed|beside SENTENCES COMMAND...
serve_load.py mixed PAIRS SECONDS COMMAND...
serve_load.py kills COUNT COMMAND...
"""

import collections
import contextlib
import http.client
import itertools
import json
import random
import re
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

LANGUAGES = {"source": "en", "target": "de"}


@contextlib.contextmanager
def started(command):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                if found := re.search(r" at http://127\.0\.0\.1:(\d+)", line):
                    server.port = int(found[1])
                    break
            else:
                sys.exit("the server did not start")
            yield server
        finally:
            server.kill()


class Client(http.client.HTTPConnection):
    def __init__(self, server):
        super().__init__("127.0.0.1", server.port)

    def call(self, path, body=None, kind="application/json"):
        self.request(
            "POST" if body else "GET",
            path,
            json.dumps(body) if "json" in kind and body else body,
            {"Content-Type": kind},
        )
        response = self.getresponse()
        content = response.read()
        assert response.status == 200, (response.status, content)
        return content if path.startswith("/download") else json.loads(content)

    def translate(self, text):
        return self.call("/translate", {"q": text, **LANGUAGES})["translatedText"]

    def suggest(self, text, correction):
        assert self.call("/suggest", {"q": text, "s": correction, **LANGUAGES})["success"]


def lines_of(path):
    return Path(path).read_text().split("\n")[:-1]


def timed(action, *given):
    start = time.perf_counter()
    action(*given)
    return time.perf_counter() - start


def speed(path, *command):
    waiting = iter(lines_of(path))
    with started(command) as server, ThreadPoolExecutor(32) as pool:
        Client(server).translate("Good morning.")
        work = lambda client: [client.translate(line) for line in waiting]  # noqa: E731
        print(f"{timed(list, pool.map(work, [Client(server) for _ in range(32)])):.2f}")


def beside(path, *command):
    lines = lines_of(path)
    with ThreadPoolExecutor(1) as pool, started(command) as server:
        client = Client(server)
        alone = [timed(client.translate, line) for line in lines[:30]]
        long = pool.submit(Client(server).translate, list(itertools.islice(itertools.cycle(lines), 10000)))
        time.sleep(0.2)
        busy = [(time.sleep(0.1), timed(client.translate, line))[1] for line in lines[:30]]
        assert not long.done(), "the long request is over already"
    ratios = [after / before for before, after in zip(alone, busy)]
    print(
        f"a sentence takes {1000 * statistics.mean(alone):.0f} ms alone, and {1000 * statistics.mean(busy):.0f} beside "
        f"10,000 lines; the median ratio is {statistics.median(ratios):.1f}, and the worst {max(ratios):.1f}"
    )


def letters(number):
    """A memory would take any number in digits for any other."""
    return "".join(chr(ord("k") + int(digit)) for digit in str(number))


def spoilt_request(draw, text):
    body = json.dumps({"q": [text] * draw.choice([1, 300]), **LANGUAGES})
    request = bytearray(
        f"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    for _ in range(draw.randrange(4)):
        request[draw.randrange(min(len(request), 150))] = draw.randrange(256)
    return request[: draw.choice([len(request), draw.randrange(len(request))])]


def one_of_mixed(server, client, draw, pairs, own):
    """Returns the kind of request, and whether its answer was right."""
    text, wanted = draw.choice(pairs)
    kind = draw.choice(["text", "list", "deepl", "opus-cat", "file", "correction", "spoilt", "dropped"])
    if kind == "text":
        return kind, client.translate(text) == wanted
    if kind in ("list", "deepl"):
        texts, all_wanted = map(list, zip(*draw.sample(pairs, draw.choice([2, 20, 200]))))
        if kind == "list":
            return kind, client.translate(texts) == all_wanted
        found = client.call("/v2/translate", {"text": texts, "source_lang": "EN", "target_lang": "DE"})
        return kind, [one["text"] for one in found["translations"]] == all_wanted
    if kind == "opus-cat":
        query = urlencode({"input": text, "srcLangCode": "en", "trgLangCode": "de"})
        return kind, client.call("/MTRestService/TranslateJson?" + query)["translation"] == wanted
    if kind == "file":
        form = f'--part\r\nContent-Disposition: form-data; name="file"; filename="a.md"\r\n\r\n# {text}\r\n--part--\r\n'
        url = client.call("/translate_file?source=en&target=de", form, "multipart/form-data; boundary=part")
        return kind, client.call("/download_file/" + url["translatedFileUrl"].split("/")[-1]).decode() == f"# {wanted}"
    if kind == "correction":
        correction = letters(draw.getrandbits(40))
        client.suggest(own, correction)
        return kind, client.translate(own) == correction
    with socket.create_connection(("127.0.0.1", server.port), 0.05) as raw, contextlib.suppress(OSError):
        raw.sendall(spoilt_request(draw, text))
        if kind == "spoilt":
            raw.recv(100)
    return kind, True


def mixed(path, seconds, *command):
    pairs = [line.split("\t") for line in lines_of(path)]
    end = time.monotonic() + float(seconds)

    def work(number):
        draw, client, counts = random.Random(number), Client(server), collections.Counter()
        while time.monotonic() < end:
            kind, is_right = one_of_mixed(server, client, draw, pairs, "client" + letters(number))
            counts[kind if is_right else "WRONG " + kind] += 1
        return counts

    with started(command) as server, ThreadPoolExecutor(12) as pool:
        outcomes, sizes = pool.map(work, range(12)), []
        for _ in range(10):
            time.sleep(float(seconds) / 10)
            sizes.append(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) // 1024)
        counts = sum(outcomes, collections.Counter())
        server.terminate()
        assert server.wait() == 0 and server.stderr.read() == ""
    print(f"{counts.total()} requests: {dict(counts)}; MiB of memory after each tenth: {sizes}")
    assert not any(kind.startswith("WRONG") for kind in counts)


def kills(count, *command):
    acknowledged, numbers = {}, itertools.count()

    def teach(client):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in numbers:
                client.suggest("text " + letters(number), "Text " + letters(number))
                acknowledged["text " + letters(number)] = "Text " + letters(number)

    for round_number in range(int(count)):
        with ThreadPoolExecutor(4) as pool, started(command) as server:
            teachers = [pool.submit(teach, Client(server)) for _ in range(4)]
            before = len(acknowledged)
            while len(acknowledged) == before and not teachers[0].done():
                time.sleep(0.005)
            time.sleep(random.Random(round_number).uniform(0.01, 0.15))
        for teacher in teachers:
            teacher.result()
    with started(command) as server:
        found = Client(server).translate(list(acknowledged))
    lost = sum(text != wanted for text, wanted in zip(found, acknowledged.values(), strict=True))
    print(f"after {count} kills, {lost} of {len(acknowledged)} acknowledged corrections are lost")
    assert acknowledged and lost == 0


{"speed": speed, "beside": beside, "mixed": mixed, "kills": kills}[sys.argv[1]](*sys.argv[2:])
