"""Long random sessions, after each step of which the page, the list and the samples must agree with a simple model."""

import random
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from restore_cli import fix_file
from restore_cli.basics.times import clock
from restore_cli.damage.entries import Shape
from restore_cli.review.output_list import OutputList, content_of
from tests.review.pages import click, open_file, press, save, select, shown, text, texts
from tests.review.support import reviewing
from tests.support import chord, read, run, write

RATE, SLOT, SLOTS = 16_000, 4000, 8  # each slot has a click that is found, and a place for a gap
OUTPUT, LIST = "restored/a.wav", Path("restored/a.wav.gaps.yaml")
STEPS_BETWEEN_RESTARTS, RUNS = 25, 4
TITLES = {(True, None): "Kept untouched", (True, "click"): "Click repair undone", (False, "missing"): "Gap marked"}


class Entry(NamedTuple):
    start: int
    end: int
    is_keep: bool
    kind: str | None

    @property
    def words(self):
        return "Do not remove clicks" if self == LEAVE else f"{TITLES[self[2:]]} at {clock(self.start, RATE)}"

    def holds(self, start, end, kind):
        return self.is_keep and self.kind in (None, kind) and self.start < end and start < self.end


LEAVE = Entry(0, SLOT * SLOTS, True, "click")  # the setting acts as this entry would
GAPS = [Entry(start, start + 40, False, "missing") for start in range(3000, SLOT * SLOTS, SLOT)]


class Session:
    """Each step acts on the page, and on the model: the entries that are saved, and those wanted after each change."""

    def __init__(self, page, chance):
        audio = chord(SLOT * SLOTS / RATE, RATE, floor=0.001)
        self.clicks = range(1000, len(audio), SLOT)
        for start in self.clicks:
            audio[start : start + 2] += chance.uniform(0.2, 0.4)
        self.page, self.chance, self.source = page, chance, write("archive/a.wav", audio, RATE)[:, 0]
        fix_file("archive/a.wav", OUTPUT, remove="clicks", jobs=1)
        self.saved, self.history, self.is_marked = set(), [set()], False

    @property
    def wanted(self):
        return self.history[-1]

    def want(self, entries):
        self.history += [entries] * (entries != self.wanted)

    def is_refused(self, entry):
        return not entry.is_keep and any(each.holds(entry.start, entry.end, entry.kind) for each in self.wanted)

    def undo_or_repair_again(self):
        if not (count := shown(self.page, "repairs.count")):
            return
        click(
            self.page,
            f"#repairs .entry >> nth={self.chance.randrange(min(count, len(texts(self.page, '#repairs li'))))}",
        )
        undo = shown(self.page, "repair.undo")
        start, end, kind = undo["start"], undo["end"], undo["kind"]
        if kind == "click":
            press(self.page, "u")
            keeps = {each for each in self.wanted - {LEAVE} if each.holds(start, end, kind)}
            parts = {part for each in keeps for part in (each._replace(end=start), each._replace(start=end))}
            new = {each for each in parts if each.start < each.end} if keeps else {Entry(start, end, True, kind)}
            self.want(self.wanted - keeps | new)

    def keep(self):
        start = SLOT * self.chance.randrange(SLOTS - 1)
        entry = Entry(start, start + SLOT * self.chance.randint(1, 2), True, None)
        select(self.page, entry.start, entry.end)
        press(self.page, "k")
        self.want(self.wanted | {entry})

    def gap(self):
        entry = self.chance.choice(GAPS)
        select(self.page, entry.start, entry.end)
        press(self.page, "g")
        if not self.is_refused(entry):
            self.want(self.wanted | {entry})

    def switch_clicks(self):
        click(self.page, ".chip[name=clicks]")
        self.want(self.wanted ^ {LEAVE})

    def take_or_put_back(self):
        known = sorted(self.saved | self.wanted, key=str)
        if distinct := [each for each in known if [other.words for other in known].count(each.words) == 1]:
            entry = self.chance.choice(distinct)
            click(self.page, f"[aria-label$='back: {entry.words}']")
            if entry in self.wanted or not self.is_refused(entry):
                self.want(self.wanted ^ {entry})

    def step_back(self):
        press(self.page, "Backspace")
        self.history = self.history[:-1] or self.history

    def save(self, key="s"):
        if self.wanted != self.saved:
            save(self.page, key)
            self.saved, self.history = self.wanted, [self.wanted]

    def mark_reviewed(self):
        if self.wanted == self.saved:
            press(self.page, "m")
        self.is_marked = self.wanted != self.saved or not self.is_marked
        self.save("m")

    def check(self, review, file):
        rows = self.page.evaluate(
            "[...document.querySelectorAll('#decisions li')]"
            ".map((row) => [row.className, row.querySelector('.plain').ariaLabel.split(': ')[1]])"
        )
        statuses = {
            "saved": self.saved & self.wanted,
            "added": self.wanted - self.saved,
            "withdrawn": self.saved - self.wanted,
        }
        expected = Counter((status, each.words) for status, entries in statuses.items() for each in entries)
        assert Counter(map(tuple, rows)) == expected
        assert ("clicks" in texts(self.page, ".chip[aria-pressed=true]")) == (LEAVE not in self.wanted)
        is_reviewed = self.is_marked and self.wanted == self.saved
        assert text(self.page, "[name=reviewed]").startswith("✓") == is_reviewed
        assert review.rows()["a.wav"]["tags"] == ["reviewed" if is_reviewed else "to-review"] + ["unsaved"] * (
            self.wanted != self.saved
        )

        own = OutputList(LIST, content_of(LIST), Shape(RATE, 1, len(self.source)))
        entries = [Entry(each.start, each.end, each.is_keep, each.kind) for each in own.decisions]
        assert Counter(entries + [LEAVE] * (own.settings == {"leave": ("clicks",)})) == Counter(self.saved)
        self.check_samples(read(OUTPUT)[:, 0], self.saved)
        self.check_samples(file.sound(len(self.source) / RATE)[1, :, 0], self.wanted)

    def check_samples(self, samples, entries):
        changes = np.abs(samples - self.source)
        repairs = [(start, start + 2, "click") for start in self.clicks]
        for start, end, kind in repairs + [(each.start, each.end, each.kind) for each in entries if not each.is_keep]:
            if not any(each.holds(start, end, kind) for each in entries):
                assert changes[start:end].max() > (0.1 if kind == "click" else 1e-4), (start, kind)
                changes[start - 30 : end + 30] = 0
        assert changes.max() < 1e-6, changes.argmax()


@pytest.mark.parametrize("seed", [0])
def test_the_page_the_list_and_the_samples_agree_after_every_step(chromium, seed):
    session = Session(chromium, chance := random.Random(seed))
    weights = {"undo_or_repair_again": 5, "keep": 2, "gap": 2, "switch_clicks": 1, "take_or_put_back": 4}
    weights |= {"step_back": 2, "save": 2, "mark_reviewed": 1, "reload": 1}
    for _ in range(RUNS):
        with reviewing("restored") as review:
            session.history = [session.wanted]  # the decisions outlive the command, and their order does not
            for step in ["reload", *chance.choices(list(weights), list(weights.values()), k=STEPS_BETWEEN_RESTARTS)]:
                print(step)
                if step == "reload":
                    file = open_file(chromium, review, "a.wav")
                else:
                    getattr(session, step)()
                session.check(review, file)
            if chance.random() < 0.5:
                review.process.kill()
                review.process.wait()
    assert fix_file("archive/a.wav", OUTPUT, remove="clicks", jobs=1).status == "current"
    run("verify", "restored")
