"""Using the review's page, in either browser, and hearing what it plays."""

import base64
import json

import numpy as np
from scipy import signal

from tests.support import RATE, wait_for

TAPPED = """(async () => {
  await new Promise((done) => setTimeout(done, 100));  // so as not to ask again and again for the same samples
  const heard = new Float32Array(tap.fftSize);
  tap.getFloatTimeDomainData(heard);
  return btoa(Array.from(new Uint8Array(heard.buffer), (byte) => String.fromCharCode(byte)).join(""));
})()"""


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


def save(page, key="s"):
    press(page, key)
    wait_for(lambda: text(page, "#message").startswith("Saved in"))
    settle(page)


def shown(page, name):
    return page.evaluate(f"import('../../static/store.js').then(({{state}}) => state.{name})")


def drag(page, start, stop):
    area, view = box(page, "#detail .overlay"), shown(page, "view")
    left, right = (
        area["left"] + area["width"] * (at - view["start"]) / (view["stop"] - view["start"]) for at in (start, stop)
    )
    page.mouse.move(round(left), round(area["bottom"] - 50))
    page.mouse.down()
    page.mouse.move(round(right), round(area["bottom"] - 50))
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


def open_file(page, review, name=None):
    """Returns the same file for asking the server."""
    page.goto((file := review.file(name)).address)
    wait_for(lambda: page.evaluate("!document.querySelector('main').hidden"))
    settle(page)
    return file


def texts(page, selector):
    return page.evaluate(
        f"[...document.querySelectorAll({json.dumps(selector)})]"
        ".map((each) => each.textContent.replace(/\\s+/g, ' ').trim())"
    )


def click(page, selector):
    page.click(selector)
    settle(page)


def select(page, start, stop):
    """To the frame, as a drag cannot."""
    page.evaluate(f"import('../../static/view.js').then((view) => view.select({start}, {stop}))")


def box(page, selector):
    return page.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")


def touch(page, *fingers):
    """Each finger is the points that it passes, and all have as many."""
    if hasattr(page, "touch"):
        page.touch(*fingers)
    elif len(fingers) == len(fingers[0]) == 1:  # in one step, since a delay between down and up makes a long press
        page.touchscreen.tap(*fingers[0][0])
    else:
        device = page.context.new_cdp_session(page)
        for step, points in enumerate([*zip(*fingers), ()]):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            stroke = "touchStart" if step == 0 else "touchMove" if points else "touchEnd"
            if not points:  # a finger that leaves while moving starts a fling, which the next tap only ends
                page.wait_for_timeout(300)
            device.send("Input.dispatchTouchEvent", {"type": stroke, "touchPoints": points})
    settle(page)
