// The audio thread. Before and after are read at one position, so a switch changes only their weights.

const RAMP_FRAMES = Math.round(0.005 * sampleRate); // every change is eased, or it would sound like a click
const REPORT_BLOCKS = 4; // render blocks between reports of the position to the page

const eased = (value, wanted) => value + Math.min(Math.max(wanted - value, -1 / RAMP_FRAMES), 1 / RAMP_FRAMES);

class Mixer extends AudioWorkletProcessor {
  chunks = new Map(); // by number; each holds the channels before repair and then those after, not interleaved
  outdated = new Map(); // chunks of audio that has since changed, kept so that playback can fade out
  transport = { isPlaying: false, isLooping: false, start: 0, stop: 0, before: 0, after: 1 };
  jump = null; // the frame to seek to, once playback has faded out
  position = 0;
  level = 0;
  before = 0;
  after = 1;
  blocks = 0;

  constructor({ processorOptions }) {
    super();
    this.chunkFrames = processorOptions.chunkFrames;
    this.port.onmessage = ({ data: [method, ...values] }) => this[method](...values);
  }

  setTransport(values) {
    Object.assign(this.transport, values);
  }

  seek(frame) {
    this.jump = frame;
  }

  hold(number, samples) {
    this.chunks.set(number, samples);
  }

  drop(number) {
    this.chunks.delete(number);
  }

  dropAll() {
    if (this.chunks.size) [this.outdated, this.chunks] = [this.chunks, new Map()];
  }

  process(_inputs, [output]) {
    for (let index = 0; index < output[0].length; index++) this.mixFrame(output, index);
    if (this.transport.isPlaying && this.jump === null && ++this.blocks % REPORT_BLOCKS === 0) {
      this.port.postMessage({ position: this.position });
    }
    return true;
  }

  mixFrame(output, index) {
    const { transport, chunkFrames } = this;
    const number = Math.floor(this.position / chunkFrames);
    const chunk = this.chunks.get(number) ?? this.outdated.get(number);
    const isOver = this.position >= transport.stop - RAMP_FRAMES || this.position < transport.start;
    const isWanted = transport.isPlaying && this.jump === null && !isOver && this.chunks.has(number);
    this.level = chunk ? eased(this.level, Number(isWanted)) : 0;
    this.before = eased(this.before, transport.before);
    this.after = eased(this.after, transport.after);
    if (this.level < 1e-6) return this.moveInSilence(isOver);

    const half = chunk.length / 2;
    for (let channel = 0; channel < output.length; channel++) {
      const at = ((channel * chunkFrames) % half) + (this.position % chunkFrames);
      output[channel][index] = this.level * (this.before * chunk[at] + this.after * chunk[half + at]);
    }
    this.position++;
  }

  moveInSilence(isOver) {
    if (this.jump !== null) {
      [this.position, this.jump] = [this.jump, null];
    } else if (isOver && this.transport.isLooping) {
      this.position = this.transport.start;
    } else if (isOver && this.transport.isPlaying) {
      this.transport.isPlaying = false;
      this.port.postMessage({ hasEnded: true });
    }
  }
}

registerProcessor("mixer", Mixer);
