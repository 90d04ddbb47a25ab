"""A stock Firefox over WebDriver BiDi, with the few methods of Playwright's page that the review's tests use.

Playwright itself drives only its own build of Firefox.
"""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from websockets.sync.client import connect

from tests.support import wait_for

KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Escape": "\ue00c", "Space": " "}
KEYS |= {"Home": "\ue011", "ArrowLeft": "\ue012", "ArrowRight": "\ue014"}


@contextmanager
def open_firefox(program):
    with TemporaryDirectory() as profile:
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                notice = Path(profile, "WebDriverBiDiServer.json")
                server = json.loads(wait_for(lambda: notice.exists() and notice.read_text()))
                with connect(f"ws://127.0.0.1:{server['ws_port']}/session", max_size=None, proxy=None) as socket:
                    page = Page(socket)
                    yield page
                    page.send("browser.close")
                    process.wait()
            finally:
                process.kill()


class Page:
    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self._tab = self.send("browsingContext.create", type="tab")["context"]
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(
            move=lambda x, y: self._act("pointer", {"type": "pointerMove", "x": x, "y": y}),
            down=lambda: self._act("pointer", {"type": "pointerDown", "button": 0}),
            up=lambda: self._act("pointer", {"type": "pointerUp", "button": 0}),
        )

    def send(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(300)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self._tab, wait="complete")

    def go_back(self):
        self.send("browsingContext.traverseHistory", context=self._tab, delta=-1)

    def evaluate(self, expression):
        expression = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        answer = self.send("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def _press(self, chord):
        keys = [KEYS.get(key, key) for key in (chord.split("+") if len(chord) > 1 else chord)]
        strokes = [("keyDown", key) for key in keys] + [("keyUp", key) for key in reversed(keys)]
        self._act("key", *({"type": stroke, "value": key} for stroke, key in strokes))

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self._tab, actions=[source])
