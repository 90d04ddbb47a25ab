"""A stock Firefox over WebDriver BiDi, with the few methods of Playwright's page that the review's tests use.

Playwright itself drives only its own build of Firefox.
"""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from websockets.sync.client import connect

from tests.support import wait_for

KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "Space": " ", "Home": "\ue011", "ArrowDown": "\ue015"}


@contextmanager
def _running(*command, **variables):
    with subprocess.Popen(command, env=os.environ | variables, stdout=DEVNULL, stderr=DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def open_firefox(program):
    """It plays nothing without a sound device, so it gets one of its own, which discards the sound."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:  # its child processes may still be writing there
        sound, notice = Path(home, "sound"), Path(home, "WebDriverBiDiServer.json")
        private = {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{sound}"}
        modules = ["-L", "module-null-sink norewinds=1", "-L", f"module-native-protocol-unix socket={sound}"]
        with _running("pulseaudio", "-n", "--exit-idle-time=-1", "--disable-shm", *modules, **private):
            wait_for(sound.exists)
            options = ["--headless", "--no-remote", "--profile", home, "--remote-debugging-port=0"]
            with _running(program, *options, **private) as firefox:
                port = wait_for(lambda: notice.exists() and re.search(r'"ws_port": *(\d+)\D', notice.read_text()))[1]
                with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None) as socket:
                    yield (page := Page(socket))
                    page.send("browser.close")
                firefox.wait()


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

    def add_init_script(self, script):
        self.send("script.addPreloadScript", functionDeclaration=f"() => {script}")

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

    def set_viewport_size(self, size):
        self.send("browsingContext.setViewport", context=self._tab, viewport=size)

    def touch(self, *fingers):
        def source(number, points):
            first, *rest = ({"type": "pointerMove", "x": x, "y": y} for x, y in points)
            actions = [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}]
            return {
                "type": "pointer",
                "id": f"finger {number}",
                "parameters": {"pointerType": "touch"},
                "actions": actions,
            }

        self.send("input.performActions", context=self._tab, actions=[source(*each) for each in enumerate(fingers)])

    def _press(self, key):
        self._act("key", *({"type": stroke, "value": KEYS.get(key, key)} for stroke in ("keyDown", "keyUp")))

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self._tab, actions=[source])
