"""The review in real browsers, from listening to the next night's run."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from tests.review.firefox import open_firefox
from tests.review.support import reviewing
from tests.support import RATE, chord, cut, listed, read, run, sdr, wait_for, with_clicks, write

NAME = "<img src=x onerror=alert(1)> Dvořák.wav"
OUTPUT, HOLE = f"restored/{NAME}", (66_000, 66_200)
NIGHTLY = ("fix", "archive", "-o", "restored", "--jobs", "1")
# An analyser on all that goes to the loudspeakers.
TAP = """(() => {
  const connect = AudioNode.prototype.connect;
  AudioNode.prototype.connect = function (target) {
    window.tap ??= new AnalyserNode(this.context, {fftSize: 16384});
    if (target instanceof AudioDestinationNode) connect.call(this, tap);
    return connect.call(this, target);
  };
})()"""
TAPPED = """(async () => {
  await new Promise((done) => setTimeout(done, 100));  // so as not to ask again and again for the same samples
  const heard = new Float32Array(tap.fftSize);
  tap.getFloatTimeDomainData(heard);
  return btoa(Array.from(new Uint8Array(heard.buffer), (byte) => String.fromCharCode(byte)).join(""));
})()"""


@pytest.fixture
def chromium(browser):
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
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


def text(page, selector):
    return page.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent.replace(/\\s+/g, ' ').trim()")


def arrive(page, heading):
    def is_there():
        try:
            return text(page, "h1") == heading and page.evaluate("document.readyState") == "complete"
        except Exception:  # the page was left while it was asked
            return False

    wait_for(is_there)
    settle(page)


def settle(page):
    wait_for(lambda: page.evaluate("document.body.ariaBusy") != "true")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def save(page):
    press(page, "s")
    wait_for(lambda: text(page, "#message").startswith("Saved in"))
    settle(page)


def shown(page, name):
    return page.evaluate(f"import('../../static/store.js').then(({{state}}) => state.{name})")


def drag(page, start, stop):
    box, view = (
        page.evaluate("document.querySelector('#detail .overlay').getBoundingClientRect().toJSON()"),
        shown(page, "view"),
    )
    left, right = (
        box["left"] + box["width"] * (at - view["start"]) / (view["stop"] - view["start"]) for at in (start, stop)
    )
    page.mouse.move(round(left), round(box["bottom"] - 50))
    page.mouse.down()
    page.mouse.move(round(right), round(box["bottom"] - 50))
    page.mouse.up()


def heard(page, guide):
    """The last moments of the sound, and the frames of the audio where they best fit the `guide`."""
    samples = np.frombuffer(base64.b64decode(page.evaluate(TAPPED)), np.float32)
    fits = signal.correlate(np.diff(guide), np.diff(samples), "valid")
    return samples, slice(fits.argmax(), fits.argmax() + len(samples))


def hear(page, wanted, frame):
    """Waits until the loudspeakers get exactly these samples, around this frame."""

    def is_heard():
        samples, place = heard(page, wanted)
        return place.start < frame < place.stop - 500 and np.abs(samples - wanted[place]).max() < 1e-6

    wait_for(is_heard)


def hear_a_switch(page, before, after):
    """From some frame on, with no jump or gap, the samples are the other's. A loop's seam may spoil a try."""

    def is_seamless():
        press(page, "x")
        for _ in range(4):
            samples, place = heard(page, before + after)
            is_before, is_after = (np.abs(samples - each[place]) < 1e-6 for each in (before, after))
            low, high = np.sort([before[place], after[place]], axis=0)
            is_between = (low - 1e-6 < samples) & (samples < high + 1e-6)
            has_both = min((is_before & ~is_after).sum(), (is_after & ~is_before).sum()) > 500
            if has_both and is_between.all() and np.count_nonzero(~is_before & ~is_after) < 0.006 * RATE:
                return True
        return False

    wait_for(is_seamless)


@pytest.mark.parametrize("program", ["chromium", "firefox"])
def test_listen_undo_mark_save_and_the_next_night_finds_it_current(program, request):
    clean = chord(2, floor=0.002)
    worn = with_clicks(clean, per_second=4)[0]
    worn[39_000:39_003] += 0.5  # the largest, with room to be heard on each side
    source = write(f"archive/{NAME}", cut(worn, [HOLE]))[:, 0]
    write("archive/other.wav", chord(0.3))
    Path(f"archive/{NAME}.gaps.yaml").write_text("keep: [{start: 1.48, end: 1.52, kind: click}]\n")
    run(*NIGHTLY)
    first, stored = read(OUTPUT)[:, 0], Path(f"archive/{NAME}").read_bytes()
    page = request.getfixturevalue(program)
    with reviewing("restored") as review:
        page.goto(review.address)
        assert listed(page) == [NAME, "other.wav"]
        press(page, "ArrowDown")
        page.keyboard.press("Enter")
        arrive(page, NAME)

        press(page, "n", "Space")
        largest = shown(page, "repair")
        undone = slice(largest["start"], largest["stop"])
        assert undone.start <= np.abs(source - first).argmax() < undone.stop
        hear(page, first, undone.start)
        press(page, "1")
        hear(page, source, undone.start)
        press(page, "3")
        hear(page, source - first, undone.start)

        press(page, "u", "2")
        hear(page, review.file(NAME).sound(2)[1, :, 0], undone.start)
        press(page, "Space", "0")
        drag(page, HOLE[0] - 200, HOLE[1] + 200)
        press(page, "g")
        previewed = review.file(NAME).sound(2)[1, :, 0]
        assert np.array_equal(read(OUTPUT)[:, 0], first) and not list(Path("restored").glob("*.yaml"))

        press(page, "1")
        page.reload()
        arrive(page, NAME)
        page.keyboard.press("f")
        arrive(page, "restored")
        assert "unsaved" in text(page, "tbody tr")
        page.go_back()
        arrive(page, NAME)
        assert text(page, "[name=save]").startswith("Save 2 changes")
        assert text(page, ".sounds [aria-pressed=true]").startswith("Before")
        press(page, "Space")
        hear(page, source, HOLE[0])
        press(page, "Space", "m")
        save(page)

        second = read(OUTPUT)[:, 0]
        assert np.array_equal(second[undone], source[undone]) and np.abs(second - previewed).max() < 2**-14
        assert sdr(clean[slice(*HOLE), 0], second[slice(*HOLE)]) > 15
        assert "2 up to date" in run(*NIGHTLY).stderr

        # A second round: the first undo is taken back, another is made, and the gap stays.
        page.evaluate("document.querySelector('[aria-label^=\"Take back: Click\"]').focus()")
        press(page, "Enter", "Escape", "o", "o", "Home", "n")
        earliest = shown(page, "repair")
        press(page, "u")
        save(page)
        third, now_undone = read(OUTPUT)[:, 0], slice(earliest["start"], earliest["stop"])
        assert np.array_equal(third[undone], first[undone]) and not np.array_equal(third[undone], source[undone])
        assert np.array_equal(third[now_undone], source[now_undone])
        assert not np.array_equal(third[now_undone], second[now_undone])
        assert np.array_equal(third[slice(*HOLE)], second[slice(*HOLE)])

        page.keyboard.press("j")
        arrive(page, "other.wav")
        page.keyboard.press("f")
        arrive(page, "restored")
        assert text(page, ".done") == "1 of 2 reviewed" and "unsaved" not in text(page, "tbody")
    assert "2 up to date" in run(*NIGHTLY).stderr and Path(f"archive/{NAME}").read_bytes() == stored


def test_a_trial_by_keyboard_on_a_phone_switches_without_a_seam_and_zooms_to_samples(chromium):
    source = write("tape.wav", chord(3, floor=0.004))[:, 0]
    run("fix", "tape.wav", "--effort", "fast")
    page = chromium
    page.set_viewport_size({"width": 360, "height": 800})
    with reviewing("tape.restored.wav") as review:
        page.goto(review.address)
        arrive(page, "tape.restored.wav")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        press(page, "t", "Tab", "ArrowLeft")
        wait_for(lambda: press(page, "Tab") or text(page, ":focus") == "hiss")
        press(page, "Enter", "Escape", "Space")
        trial = review.file().sound(3)[1, :, 0]
        hear_a_switch(page, source, trial)
        press(page, "Space", *"+" * 10)
        view, lanes = shown(page, "view"), shown(page, "waveform.answer.lanes")
        assert view["stop"] - view["start"] == 24
        assert lanes[0][0][0] == pytest.approx(source[view["start"] : view["stop"]], abs=1e-7)
        save(page)
    assert "reduction: 14" in Path("tape.restored.wav.gaps.yaml").read_text()
    assert sdr(source - read("tape.restored.wav")[:, 0], source - trial) > 30
