import numpy as np
from restore_cli.stages.offset import LEVEL, OFFSET

from restore_cli.damage.spans import make_spans
from restore_cli.pipeline.accounts import enter_changes
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import block_frames, read_sound


def find(source, context, search):
    grid = blocks(source, block_frames(source))
    level = sum(read_sound(source, block.start, block.stop).sum() for block in grid) / source.frames / source.channels
    context.ledger.measure(LEVEL, round(float(level), 3))
    if search and abs(level) > context.settings.least_offset:
        context.damage.add(make_spans([0] * source.channels, source.frames, range(source.channels), OFFSET))
    return level


def apply(source, level, context):
    layer = Layer(source, context.damage, OFFSET)
    for block in blocks(source, block_frames(source)):
        layer.add(block.start, np.full((source.channels, len(block)), -level))
    enter_changes(layer, context, OFFSET)
    return layer


WORK = Work(find, apply)
