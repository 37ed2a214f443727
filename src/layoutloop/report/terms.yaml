# The words that the pages explain. `better` is the way that is better, and a `share` is shown in per cent.
usable: {name: usable, better: higher, share: true, meaning: "The share of briefs whose layout, after repair, passes both the rubric and the evaluator."}
pass_rate: {name: passes the rubric, better: higher, share: true, meaning: "The share of layouts in which the rubric's fixed rules find no fault."}
qualified: {name: passes the evaluator, better: higher, share: true, meaning: "The share of layouts that the evaluator, which learned from the labels, scores 0.5 or more."}
failing: {name: failing, better: lower, share: true, meaning: "The share of layouts in which the rubric finds each fault. One layout may have several."}
refused: {name: refused, better: lower, share: true, meaning: "The share of briefs for which repair found no layout."}
layout_reward: {name: Layout Reward, better: higher, meaning: "The evaluator's mean score, from 0 to 1. Alignment optimises it, so it is no independent evidence."}
diversity: {name: diversity, better: higher, meaning: "How much two answers to one brief differ. It is 0 if they are always the same."}
covered_area: {name: covered area, meaning: "The share of the canvas under boxes. Most measures improve when a model draws less, so it should stay level."}
elements: {name: elements, meaning: "The mean number of boxes in a layout."}
temperature: {name: temperature, meaning: "How freely a model samples. A lower one passes more often, and gives less diversity."}
raw: {name: raw, meaning: "A model's sample as it comes."}
repaired: {name: repaired, meaning: "A sample after a solver has moved its boxes to end overlaps and to keep the brief's constraints."}
base: {name: base, meaning: "A raw sample of diffusion-base, the diffusion model before its fine-tuning."}
held_out: {name: held-out, meaning: "The data's own test layouts, which no training saw."}

generator: {name: generator, meaning: "The vision-language model that writes a layout box by box."}
aligned: {name: aligned, meaning: "The generator after alignment."}
diffusion-base: {name: diffusion-base, meaning: "The diffusion model before its fine-tuning for relations."}
diffusion: {name: diffusion, meaning: "The diffusion model, which places all boxes at once, before alignment."}
diffusion-aligned: {name: diffusion-aligned, meaning: "The diffusion model after alignment."}
diffusion-distilled: {name: diffusion-distilled, meaning: "The diffusion model that samples in a few steps."}
teacher: {name: teacher, meaning: "The model that was distilled, with all of its steps."}
undistilled: {name: undistilled, meaning: "The baseline: the teacher as it is, with only the distilled model's steps."}

accuracy: {name: accuracy, better: higher, share: true, meaning: "The share of test labels that the evaluator agrees with. Half of them are qualified, so guessing scores 50%."}
pairs: {name: pairs in order, better: higher, share: true, meaning: "The share of test pairs in which the evaluator prefers the same layout as the labels. Guessing scores 50%."}
ece: {name: ECE, better: lower, meaning: "Expected calibration error: how far the evaluator's scores lie from the share of layouts that are in fact qualified."}

BFEF: {name: "BFEF: blank canvas, boxes alone", meaning: "Background free, elements free: no picture, and no copy."}
BCEF: {name: "BCEF: a picture, boxes alone", meaning: "Background constrained, elements free: a given picture, and no copy."}
BFEC: {name: "BFEC: blank canvas, given contents", meaning: "Background free, elements constrained: no picture, and given copy or products."}
BCEC: {name: "BCEC: a picture, given contents", meaning: "Background and elements constrained: a given picture, and given copy or products."}

unconditional: {name: unconditional, meaning: "The model gets only the canvas."}
c_to_sp: {name: c_to_sp, meaning: "It gets the classes, and chooses sizes and positions."}
cs_to_p: {name: cs_to_p, meaning: "It gets the classes and sizes, and chooses positions."}
completion: {name: completion, meaning: "It gets one placed element, and adds the others."}
relation: {name: relation, meaning: "It gets the classes, and a tenth of the true relations, such as that one box lies above another."}
relation_half: {name: relation_half, meaning: "It gets the classes, and half of the true relations."}
relation_all: {name: relation_all, meaning: "It gets the classes, and all true relations."}
completion_c_to_sp: {name: completion_c_to_sp, meaning: "It gets one placed element, and the others' classes."}
completion_cs_to_p: {name: completion_cs_to_p, meaning: "It gets one placed element, and the others' classes and sizes."}
completion_relation: {name: completion_relation, meaning: "It gets one placed element, the others' classes, and some relations."}
refinement: {name: refinement, meaning: "It gets a layout whose boxes are slightly off, and corrects it."}

occ: {name: occ, better: lower, meaning: "Occlusion: how much of the picture's subject lies under boxes."}
rea: {name: rea, better: lower, meaning: "Readability: how busy the picture is under text that has no underlay."}
ove: {name: ove, better: lower, meaning: "Overlay: how much boxes overlap, underlays aside."}
und_l: {name: und_l, better: higher, meaning: "Underlay, loose: the largest share of another box that each underlay holds."}
und_s: {name: und_s, better: higher, meaning: "Underlay, strict: the share of underlays that hold a whole box."}
vio: {name: vio, better: lower, meaning: "Violations: the share of the given relations that are broken."}
fid: {name: FID, better: lower, meaning: "Fréchet distance: how unlike the held-out layouts the whole set is. It has no interval: the held-out row shows how far two sets of the data's own layouts differ."}
ali: {name: ali, better: lower, meaning: "Alignment: how far each box is from lining up with another."}
max_iou: {name: max IoU, better: higher, meaning: "How closely the boxes match those of held-out layouts with the same classes. It is a figure of the whole set, and has no interval."}

loss: {name: loss, better: lower, meaning: "The error that the training minimises, on the examples that it learns from."}
page_iou: {name: Max IoU, better: higher, meaning: "How closely the boxes match those of test pages with the same classes, in the best pairing. It grows with the number of test pages."}
page_overlap: {name: overlap, better: lower, meaning: "The mean share of a box that lies under other boxes."}
page_alignment: {name: alignment x 100, better: lower, meaning: "How far each box is from lining up with another."}
page_area: {name: area, meaning: "The boxes' summed area, as a share of the page. Larger boxes raise Max IoU, so it should stay near the real pages'."}
page_copies: {name: copies, meaning: "The share of layouts that equal a training page, in 128 bins."}
held_out_loss: {name: held-out loss, better: lower, meaning: "The same on examples that it never learns from. If it rises while the loss falls, the model is overfitting."}
learning_rate: {name: learning rate, meaning: "The size of the optimiser's steps."}
grad_norm: {name: gradient norm, meaning: "The length of the gradient before clipping. Lasting spikes suggest too high a learning rate."}
reward: {name: reward, better: higher, meaning: "The evaluator's mean score of each round's new samples, less the cost of their faults."}
preference_accuracy: {name: preference accuracy, better: higher, meaning: "The share of pairs in which the model favours the better layout more than it did before alignment."}
margin: {name: margin, better: higher, meaning: "By how much it does so, on average."}
reference_distance: {name: distance from the reference, meaning: "How far the model has moved from the unaligned one. It should grow slowly."}

read: {name: read, meaning: "Layouts in the source's files."}
rejected: {name: rejected, better: lower, meaning: "Layouts that could not be used."}
duplicates: {name: duplicates, meaning: "Layouts that were dropped as copies of others."}
leaked: {name: leaked, meaning: "Layouts that were dropped because they repeat a held-out one."}
calibration: {name: calibration, meaning: "Layouts for choosing settings and for the held-out loss. No model trains on them."}
agreement: {name: agreement, better: higher, meaning: "The share of a person's verdicts that match those of whoever checked them."}
kappa: {name: kappa, better: higher, meaning: "Cohen's kappa: agreement beyond chance. It is 0 by chance and 1 at best."}
lower_bound: {name: lower bound, better: higher, meaning: "The least accuracy of the whole batch that the audited sample makes likely."}
