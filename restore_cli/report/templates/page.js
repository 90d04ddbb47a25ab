for (const card of document.querySelectorAll(".card")) {
  const button = card.querySelector(".play");
  const done = card.querySelector(".done");
  let current = card.querySelector("audio");

  const draw = () => {
    button.textContent = current.paused ? "Play" : "Pause";
    done.style.width = `${(100 * current.currentTime) / current.duration}%`;
    if (!current.paused) requestAnimationFrame(draw);
  };
  const play = () => {
    for (const audio of document.querySelectorAll("audio")) audio.pause();
    current.play().catch(draw);
  };
  for (const audio of card.querySelectorAll("audio")) audio.onplay = audio.onpause = draw;
  button.onclick = () => (current.paused ? play() : current.pause());
  card.querySelector(".switch").onchange = (event) => {
    const previous = current;
    current = card.querySelector(`audio[data-sound="${event.target.value}"]`);
    current.currentTime = previous.currentTime;
    if (!previous.paused) play();
  };
}

const download = document.querySelector("#download");
const ticked = () => [...document.querySelectorAll(".wrong input:checked")].map((box) => box.value);
if (download) {
  document.onchange = window.onpageshow = () => {
    const count = ticked().length;
    download.disabled = !count;
    document.querySelector("#ticked").textContent = count ? `${count} ticked.` : "Nothing is ticked.";
  };
  download.onclick = () => {
    const { name, rate, frames } = download.dataset;
    const lines = [`audio: {rate: ${rate}, frames: ${frames}}`, "unit: samples", "keep:", ...ticked(), ""];
    const href = URL.createObjectURL(new Blob([lines.join("\n")], { type: "application/yaml" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  };
}
