# Every criterion, once. A `hard` one is a fault that no taste excuses, and its `weight` says how many others it outweighs.
# A `soft` one is a fault that a team's own labels may overrule. A `cost` is a matter of degree, priced in design.costs.

# The rubric (Uni-Layout A.1), whose faults are soft. rubric/criteria.py measures them, and a workspace changes them in
# rubric.faults. key and wording: in the form. guideline: for annotators. finding: in the reasoning. prompt: for judges.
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

# Of the finished poster. inspection/faults.py measures them.
illegible: {severity: hard}
overflow: {severity: hard}
faint_copy: {severity: hard}
colliding_copy: {severity: hard, weight: 3}
hidden_copy: {severity: hard, weight: 3}
cramped: {severity: hard}
margin: {severity: hard}
keep_clear: {severity: hard, weight: 100}
on_face: {severity: hard, weight: 3}
on_focus: {severity: hard, weight: 10}
cut_face: {severity: hard, weight: 3}
cut_focus: {severity: hard, weight: 10}
on_subject: {severity: soft}
loose_label: {severity: hard}
out_of_order: {severity: hard}
weak_headline: {severity: hard}
faint_logo: {severity: hard}
small_logo: {severity: hard}
logo_anchor: {severity: hard}
off_brand: {severity: hard}
small_photo: {severity: hard}
on_card: {severity: soft}
off_font: {severity: soft}
missing_font: {severity: soft}
unfinished: {severity: hard}

# inspection/costs.py measures these. Those `of_photograph` may be unavoidable with that photograph.
on_the_subject: {severity: cost}
uneven_ground: {severity: cost}
small_headline: {severity: cost}
weak_hierarchy: {severity: cost}
scattered_copy: {severity: cost}
tight_margin: {severity: cost}
small_product: {severity: cost}
empty_room: {severity: cost}
left_out: {severity: cost}
unusual_look: {severity: cost}
off_grid: {severity: cost}
cropped_subject: {severity: cost, of_photograph: true}
small_subject: {severity: cost, of_photograph: true}
soft_picture: {severity: cost, of_photograph: true}
panel: {severity: cost, of_photograph: true}
