// The overview passes its search and order in the fragment, and gets them back the same way.
for (const link of document.querySelectorAll("a[rel=up]")) link.hash = location.hash;

for (const card of document.querySelectorAll(".card")) {
  const button = card.querySelector(".play");
  const done = card.querySelector(".done");
  // Looked up each time, because the browser sets the switch by itself after Back.
  const chosen = () => card.querySelector(`audio[data-sound="${card.querySelector(".switch :checked").value}"]`);
  let current = chosen();

  const draw = () => {
    button.textContent = current.paused ? "Play" : "Pause";
    done.style.width = `${(100 * current.currentTime) / current.duration}%`;
    if (!current.paused) requestAnimationFrame(draw);
  };
  const follow = () => {
    chosen().currentTime = current.currentTime;
    current = chosen();
  };
  const play = () => {
    follow();
    for (const audio of document.querySelectorAll("audio")) audio.pause();
    current.play().catch(draw);
  };
  for (const audio of card.querySelectorAll("audio")) audio.onplay = audio.onpause = draw;
  button.onclick = () => (current.paused ? play() : current.pause());
  card.querySelector(".switch").onchange = () => (current.paused ? follow() : play());
}
