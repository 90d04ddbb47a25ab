remove: none
bitrate: 24
tags:
  album: Box 12
  originator: US, Archive
