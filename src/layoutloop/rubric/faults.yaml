# The built-in faults (Uni-Layout A.1). criteria.py measures each by its name, and a workspace changes them in rubric.faults.
#   key: in the form. wording: in the form. guideline: for annotators. finding: in the reasoning. prompt: for judges.
overlap:
  key: "1"
  tasks: [BFEF, BFEC, BCEF, BCEC]
  wording: boxes run into each other, or stick out of an underlay
  guideline: >-
    Two boxes run into each other. Boxes that only touch are fine. An underlay may lie behind other boxes, but they must
    not stick out of it.
  finding: Elements overlap.
  prompt: elements overlap, other than an element that lies wholly on an underlay
empty:
  key: "3"
  tasks: [BFEF, BFEC]
  wording: about half of the canvas is one blank band
  guideline: About half of the canvas, or more, is one blank band.
  finding: Too much is left blank.
  prompt: a large part of the canvas is left blank
disorder:
  key: "4"
  tasks: [BFEF, BFEC]
  wording: the boxes are strewn about and form no groups
  guideline: The boxes are strewn about and form no groups.
  finding: Elements are scattered.
  prompt: elements are scattered without order
occlusion:
  key: "5"
  tasks: [BCEF, BCEC]
  wording: a box hides a good part of the subject
  guideline: "A box hides a good part of the subject: the product, a face, a person."
  finding: The subject is hidden.
  prompt: an element hides the background's subject
invalid_underlay:
  key: "6"
  tasks: [BCEF, BCEC]
  wording: an underlay has nothing on it
  guideline: An underlay has nothing on it.
  finding: An underlay holds nothing.
  prompt: an underlay holds no element
misaligned:
  key: "2"
  tasks: [BFEF, BFEC, BCEF, BCEC]
  wording: boxes that belong together share no edge or centre line
  guideline: >-
    Boxes that belong together do not share a left edge, a centre line or a right edge. On a document page, judge each
    column alone: its paragraphs start at the same left edge, and a caption may be centred on its table, list or figure.
  finding: Elements are out of line.
  prompt: elements that belong together are out of line
too_large:
  key: "7"
  tasks: [BCEC]
  wording: a box takes over a third of the canvas
  guideline: One box takes more than a third of the canvas.
  finding: An element is too large.
  prompt: an element is far too large
too_small:
  key: "8"
  tasks: [BCEC]
  wording: a box is too small for its text to be read
  guideline: A box is too small for its text to be read.
  finding: An element is too small.
  prompt: an element is too small to read
