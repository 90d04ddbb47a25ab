tags:
  title: Zoë
  artist: [A, B]
