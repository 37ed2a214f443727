# How the form words each fault. A layout shows those of its task; guidelines.md explains them.
overlap: "Overlap: boxes run into each other, or stick out of an underlay"
misaligned: "Misaligned: boxes that belong together share no edge or centre line"
empty: "Empty: about half of the canvas is one blank band"
disorder: "Disorder: the boxes are strewn about and form no groups"
occlusion: "Occlusion: a box hides a good part of the subject"
invalid_underlay: "Invalid underlay: an underlay has nothing on it"
too_large: "Too large: a box takes over a third of the canvas"
too_small: "Too small: a box is too small for its text to be read"
