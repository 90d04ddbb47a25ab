"""Gap lists and marker files, as people write them."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from restore_cli import UsageError
from restore_cli.damage.entries import Shape
from restore_cli.damage.lists import parse_gap_list, read_gap_list
from restore_cli.damage.markers import audacity_lines
from restore_cli.damage.spans import make_spans
from restore_cli.damage.yaml_list import yaml_lines
from restore_cli.stages import KINDS_BY_CODE
from restore_cli.stages.clicks import CLICK
from restore_cli.stages.gaps import MISSING

MONO, STEREO = Shape(48000, 1, 48000 * 100), Shape(48000, 2, 48000 * 100)
EXPECTED = [(592320, 592896, 0, "missing")]  # 12.34 to 12.352 s


def spans(text, shape=MONO, name="list.txt", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    damage, keep, points = read_gap_list(Path(name)).spans(shape, MISSING)
    rows = [(*row[:3], KINDS_BY_CODE[row[3]].word) for row in damage.tolist()]
    return sorted(
        rows + [(*row[:3], "keep") for row in keep.tolist()] + [(*row[:3], "point") for row in points.tolist()]
    )


@pytest.mark.parametrize(
    "text",
    [
        "unit: seconds\ngaps:\n  - {start: 12.340, end: 12.352}\n",
        "- [12.34, 12.352]",
        "[[12.34, 12.35], [12.345, 12.352], [12.34, 12.35]]",
        "- {start: 0:12.34, length: 12ms, label: 'a, b', confidence: 0.5}",
        '- {start: "00:00:12.34", length: 576 samples}',
        "- [592320, 592896]",
        "gaps: [[12340, 12352]]\nunit: MS\nkeep:\n",
        "---\nGaps:\r\n\t- Start: 12,34\r\n\t  End:\t12,352\r\n\t-\r\n",
        '{"gaps": [{"start": 1.234e1, "end": 12.352}]}',
        "- [12.340001, 12.351999]",
        "12.340000\t12.352000\ta label\n\\\t100.0\t2000.0\n",
        "12,340000\t12,352000\t\n",
        'Side A\n\n"1.234E+01"\t"12.352"\t"splice"\n',
        "start,end,channel\n12.34,12.352,1.0\n",
        "Marker file version: 1\nTime format: Time\nRegion 1\t00:00:12,34000000\t00:00:12,35200000\t\n",
        "Marker file version: 1\nTime format: Samples\n\t592320\t592896\n",
        "Name\tStart\tDuration\tTime Format\tType\tDescription\nMarker 01\t0:12.340\t0:00.012\tdecimal\tCue\t\n",
        "Name\tStart\tDuration\tTime Format\tType\tDescription\nMarker 01\t592320\t576\t48000 Hz\tCue\t\n",
        "Name\tStart\tDuration\tTime Format\tType\tDescription\n# 1\t1184640\t1152\t96000 Hz\tCue\t\n",
        "12.340000\t12.352000\tin, out\n",
        "- {start: 12.34, end: 12.352, label: 'tape, in, out, again'}",
        'name,start,end\n"two\nlines",12.34,12.352\n# a comment, with a comma\n',
        "#start,end\n- [12.34, 12.352]",
        'start,end,notes\n12.34,12.352,"two\nlines, ""quoted"""\n# 1.0,2.0\n',
        "Marker file version: 1\nTime format: Samples\nTime format: odd\t592320\t592896\n",
        "#,Name,Start,End,Length\nR1,,0:12.340,0:12.352,0:00.012\n",
        "Side A, second pass\n\nSTART;End;Notes\n12,34;12,352;bad splice\n;;\n",
        'start,length\n"12,34","0,012"\n',
        "Start (ms),Length (ms)\n12340,12\n",
        "start_sample\tend_sample\r592320\t592896\r",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_spelling_gives_the_same_span(text, encoding):
    assert spans(text, encoding=encoding) == EXPECTED


@pytest.mark.parametrize("text", ["", "# none yet\n", "[]", "gaps:\n", "unit: ms\ngaps: []", "start,end\n"])
def test_an_empty_list_is_a_list(text):
    assert spans(text) == []


def test_channels_kinds_and_keep():
    text = """
    gaps:
      - {start: 1.0, length: 1ms, channel: Right, kind: click}
      - {start: 010, length: 1ms, channel: 1}
    keep:
      - {start: 1:30, end: 9:00, channel: [left]}
    """
    assert spans(text, STEREO) == [
        (48000, 48048, 1, "click"),
        (480000, 480048, 0, "missing"),
        (4320000, 4800000, 0, "keep"),
    ]


def test_labels_set_kinds_and_points_ask_for_a_search():
    assert spans("1.0\t1.5\tKeep\n2.0\t2.001\tclick\n3.0\t3.0\there\n") == [
        (48000, 72000, 0, "keep"),
        (96000, 96048, 0, "click"),
        (144000, 144001, 0, "point"),
    ]
    assert spans("#,Name,Start,End,Length\nM1,tick,0:03.000,,\n") == [(144000, 144001, 0, "point")]


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        *((label, "keep") for label in ("keep this", "KEEP!", "Don't touch", "leave as is", "keep the clicks")),
        *((label, "click") for label in ("Clicks", "crackle", "big pop 3", "de-click", "click_02")),
        *((label, "missing") for label in ("gap", "Marker 01", "no clicks", "clicks?", "pop song")),
        ("drop-outs", "dropout"),
        ("mains hum", "hum"),
    ],
)
def test_a_plain_label_means_the_same_in_every_form(label, kind):
    forms = (
        "1.0\t1.01\t{}\n",
        "start,end,type\n1.0,1.01,{}\n",
        "Name\tStart\tDuration\tTime Format\tType\tDescription\nMarker 01\t0:01.000\t0:00.010\tdecimal\tCue\t{}\n",
        '- {{start: 1.0, end: 1.01, label: "{}"}}',
    )
    assert [spans(form.format(label)) for form in forms] == [[(48000, 48480, 0, kind)]] * len(forms)


def test_a_stated_kind_outranks_the_label_and_a_ticked_column_is_a_label():
    assert spans("- {start: 1.0, end: 1.5, label: keep, kind: click}") == [(48000, 72000, 0, "click")]
    assert [row[3] for row in spans("start;end;keep\n1,0;1,5;x\n2,0;2,1;\n")] == ["keep", "missing"]


def in_csv(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


MARKER_FORMS = {
    "Audacity": ("", lambda name, n: f"{n}.000000\t{n}.010000\t{name}\n"),
    "RX": ("Marker file version: 1\nTime format: Time\n", lambda name, n: f"{name}\t00:00:0{n}.000\t00:00:0{n}.010\n"),
    "Audition": (
        "Name\tStart\tDuration\tTime Format\tType\tDescription\n",
        lambda name, n: f"{name}\t0:0{n}.000\t0:00.010\tdecimal\tCue\t{name[::-1]}\n",
    ),
    "REAPER": ("#,Name,Start,End,Length\n", lambda name, n: in_csv([f"R{n}", name, f"{n}.0", f"{n}.01", "0.01"])),
    "spreadsheet": ("label,start,end,notes\n", lambda name, n: in_csv([name, f"{n}.0", f"{n}.01", f"{name}\nmore"])),
}
TRAPS = ("in", "out", "start", "end", "# ", "- ", "gaps:", "Time format:", "Marker file version", "1.5", *'",;| \\[{\f')
marker_names = st.lists(
    st.sampled_from(TRAPS) | st.text(st.characters(exclude_characters="\t\r\n\0", codec="utf-8"), max_size=3),
    max_size=5,
).map("".join)


@pytest.mark.parametrize("form", MARKER_FORMS)
@given(names=st.lists(marker_names, min_size=1, max_size=4))
def test_no_name_loses_or_moves_a_marker(form, names):
    header, row = MARKER_FORMS[form]
    text = header + "".join(row(name, number) for number, name in enumerate(names))
    rows = np.concatenate(parse_gap_list(text, "markers").spans(MONO, MISSING))
    assert sorted(rows[["start", "end"]].tolist()) == [(48000 * n, 48000 * n + 480) for n in range(len(names))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gaps:\n  - {start: 1.0, end: 1.1}\n  - {strat: 2.0, end: 2.1}", "line 3: unknown key 'strat'"),
        ("- [12, 13]", "could be seconds or samples"),
        ("keep: [{start: 2, end: 9999}]", "9999 could be seconds or samples"),
        ("- [92, 103]", "103 could be seconds or samples"),
        ("gaps: [[592320, 592896]]\nkeep: [[2, 7]]", "line 2: 7 could be seconds or samples"),
        ("audio: {rate: 48000}\nunit: samples\nkeep: [[2, 7]]", "write 7s or 7 samples"),
        ("unit: samples\ngaps: [[2.5, 3.5]]", "write 3.5s"),
        ("1.0 1.1 spaces\n2.0\t2.1\ttabs", "line 1: '1.0 1.1 spaces' is not a time"),
        ("1.0\t1.0\tkeep this", "keeps nothing"),
        ("name,start,end\n# 1,n/a,2.0", "line 2: 'n/a' is not a time"),
        ("12.34,12.352,in,out", "no header row"),
        ("settles: [cliks]", "did you mean clicks"),
        ("settings:\n  seed: x", "line 2: seed"),
        ("- [2.0, 1.0]", "end comes before its start"),
        ("- [2.0, 2.0]", "it is empty"),
        ("- [-1.0, 1.0]", "'-1.0' is negative"),
        ("- [99.0, 101.0]", "past the end of the audio"),
        ("- [1,5, 2,5]", "decimals with a point"),
        ("- {start: 1,5, end: 2,5}", "decimals with a point"),
        ("- {start: 1.0, end: 2.0, length: 5ms}", "disagree"),
        ("- {start: 1.0, end: 2.0, channel: 2}", "no channel 2"),
        ("- {start: 1.0, end: 2.0, channel: 0}", "a number from 1"),
        ("- {start: 1.0, end: 2.0, kind: clik}", "did you mean click"),
        ("- {start: 1:75, end: 2:00}", "not a clock time"),
        ("- {start: .nan, end: 2.0}", "not a time"),
        ("- start: 1.0\n  end: 1.1\n  start: 2.0", "line 3: 'start' is given twice"),
        ("- {start:1.0, end:2.0}", "space after its colon"),
        ("- [1.0, 1.1]\n---\n- [2.0, 2.1]", "second document"),
        ("- &a [1.0, 1.1]\n- *a", "aliases"),
        ("[[[[1]]]]", "single value"),
        ("start (samples);end (samples)\n44,100;44,200", "thousands separator"),
        ("12.34,12.352", "no header row"),
        ("n/a\t2.0\n3.0\t4.0", "line 1: 'n/a' is not a time"),
        ("- [1, 2]\n" * 2_000_100, "over 2,000,000 entries"),
        ("unit: bars", "unit 'bars'"),
        ("audio: {rate: 44100, frames: 5}\ngaps: []", "made for audio with rate 44100"),
        ("#,Name,Start,End,Length\nR1,,5.1.00,5.2.00,0.1.00", "bars and beats"),
        ("Marker file version: 1\nTime format: Timecode\n", "'timecode'"),
        ("start,end\n12,34,12,352", "line 2: it has more cells"),
        ("start,end,chanel\n1.0,1.1,2", "did you mean channel"),
        ("RIFF\0\0\0\0WAVE", "not a text file"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        spans(text)


@pytest.mark.parametrize("lines", [yaml_lines, audacity_lines])
@pytest.mark.parametrize("rate", [44100, 192000])
def test_written_lists_read_back_exactly(lines, rate):
    starts, shape = np.arange(7, 10**6, 9973), Shape(rate, 1, 2 * 10**6)
    text = "".join(lines([make_spans(starts, starts + starts % 13 + 1, 0, CLICK, 0.9)], shape))
    assert spans(text, shape) == [(start, start + start % 13 + 1, 0, "click") for start in starts.tolist()]


@pytest.mark.parametrize("comment", ["", "# a line\u2028# break\n"])
def test_runs_of_detected_entries_read_as_any_others(comment):
    entries = "".join(f"  - {{start: {at}, end: {at + 5}, channel: 2, kind: click}}  # note\n" for at in (10, 20, 30))
    text = f"{comment}unit: samples\ngaps:\n{entries}  - [70, 80]\n{entries}keep:\n{entries}settings: {{seed: 1}}"
    quick, spaced = parse_gap_list(text, "a"), parse_gap_list(text.replace("{start", "{ start"), "a")
    assert len(quick.entries) == 10 and repr(quick) == repr(spaced)
    with pytest.raises(UsageError, match=f"line {6 if comment else 4}: '2.5.' is not a time"):
        parse_gap_list(text.replace("end: 25", "end: 2.5."), "a")
