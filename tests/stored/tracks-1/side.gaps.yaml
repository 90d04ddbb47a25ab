tracks:
  - {start: "0:00.100", title: "One"}
  - {start: "0:00.500", title: "Two", artist: "A Guest"}
