"""A running `restore review`, and the requests that its pages make."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from tests.support import IS_WINDOWS, RESTORE, wait_for


def fetch(address, body=None, **headers):
    """The response, whatever its status."""
    try:
        return build_opener(ProxyHandler({})).open(Request(address, body, headers), timeout=300)
    except HTTPError as refusal:
        return refusal


class Review:
    def __init__(self, process):
        self.process = process
        self.address = next(match[0] for line in process.stderr if (match := re.search(r"http\S+", line)))

    def rows(self):
        page = fetch(self.address).read().decode()
        return {row["file"]: row for row in json.loads(re.search(r'id="table-data">(.*?)</script>', page)[1])["rows"]}

    def file(self, name=None):
        return File(self.address + self.rows()[name]["link"] if name else fetch(self.address).url)

    def stop(self):
        """As by Ctrl-C. Returns what it said."""
        self.process.send_signal(signal.SIGINT)
        said = self.process.communicate(timeout=300)[1]
        assert self.process.returncode == 130 and "Traceback" not in said, said
        return said


@contextmanager
def reviewing(*words, opens_browser=False, **options):
    command = [RESTORE, "review", "--jobs", "1", *map(str, words)] + ["--no-browser"] * (not opens_browser)
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", **options) as process:
        try:
            yield (review := Review(process))
            if process.poll() is None and not IS_WINDOWS:  # where Ctrl-C cannot be sent to one program alone
                review.stop()
        finally:
            process.kill()


class File:
    def __init__(self, address):
        self.address = address

    def ask(self, name, /, **values):
        answer = json.load(response := fetch(f"{self.address}{name}?{urlencode(values)}"))
        assert response.status == 200, answer
        return answer

    def order(self, name, /, **values):
        """Returns the refusal, if there is one."""
        answer = json.load(fetch(self.address + name, json.dumps(values).encode()))
        return answer and answer.get("error")

    def save(self):
        """Returns why it failed, if it did."""
        refusal = self.order("save", digest=self.ask("state")["list"]["digest"])
        return refusal or wait_for(lambda: not (state := self.ask("state"))["saving"] and state)["failure"]

    def sound(self, seconds):
        """Before and after from the start, each frames by channels, as the player is given them."""
        frames = self.ask("state")["sound"]["chunk_frames"]
        chunks = (fetch(f"{self.address}sound?number={number}").read() for number in range(round(2 * seconds)))
        return np.concatenate([np.frombuffer(each, "<f4").reshape(2, -1, frames) for each in chunks], 2).swapaxes(1, 2)
