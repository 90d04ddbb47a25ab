import numpy as np
from restore_cli.stages.offset import LEVEL, OFFSET

from restore_cli.pipeline.entering import enter_changes, whole_channels
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.layer import Layer
from restore_cli.pipeline.work import Work
from restore_cli.streaming.blocks import blocks
from restore_cli.streaming.source import block_frames, read_sound


def find(source, context, search):
    grid = blocks(source, block_frames(source))
    level = sum(read_sound(source, block.start, block.stop).sum() for block in grid) / source.frames / source.channels
    finding = Finding(figures={LEVEL.name: round(float(level), 3)})
    finding.arrays.put(0, source.frames, np.array([level]))
    if abs(level) > context.settings.least_offset:
        finding.damage.add(whole_channels(source, range(source.channels), OFFSET))
    return finding


def apply(source, finding, context):
    layer, ((_, (level,)),) = Layer(source, context.damage, OFFSET), finding.arrays.get()
    grid = blocks(source, block_frames(source))
    corrections = context.repairs("levelling", lambda block: np.full((source.channels, len(block)), -level), grid)
    for block, correction in zip(grid, corrections):
        layer.add(block.start, correction)
    enter_changes(layer, context, OFFSET)
    return layer


WORK = Work(find, apply)
