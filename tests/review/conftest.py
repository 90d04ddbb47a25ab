import shutil

import pytest

from tests.review.firefox import open_firefox

# An analyser on all that goes to the loudspeakers.
TAP = """(() => {
  const connect = AudioNode.prototype.connect;
  AudioNode.prototype.connect = function (target) {
    window.tap ??= new AnalyserNode(this.context, {fftSize: 16384});
    if (target instanceof AudioDestinationNode) connect.call(this, tap);
    return connect.call(this, target);
  };
})()"""


@pytest.fixture
def chromium(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True) as context:
        page, faults = context.new_page(), []
        page.add_init_script(TAP)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(request)
        )
        yield page
    assert not faults


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and shutil.which("pulseaudio")):
        pytest.skip("firefox or pulseaudio is not installed")
    with open_firefox(program) as page:
        page.add_init_script(TAP)
        yield page
        assert not page.errors
