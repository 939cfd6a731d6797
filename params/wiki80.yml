# Wiki80's published 10% training split, with MiniLM-L6.
data: wiki80
training:
  - {head: entity, regime: [natural, fat], steps: 2}
  - {head: cls}
