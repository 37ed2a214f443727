"""Where a workspace keeps things, relative to its root."""

from fnmatch import fnmatch
from pathlib import Path

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
LOCK = Path("dvc.lock")
MANIFEST = Path("layoutloop.json")  # a model's folder has one too
LOCAL_STATE = Path(".layoutloop")
CHECKPOINTS = LOCAL_STATE / "checkpoints"
EXAMPLES = LOCAL_STATE / "examples"
RESULTS = LOCAL_STATE / "results"
STARTS = LOCAL_STATE / "starts"
CODE_DIGESTS = LOCAL_STATE / "code"
STUDIO_SECRETS = LOCAL_STATE / "label-studio.json"
REPLIES = LOCAL_STATE / "replies.sqlite"
PREFECT_HOME = LOCAL_STATE / "prefect"
PREFECT_PASSWORD = LOCAL_STATE / "prefect-password"
RUN_NUMBERS = LOCAL_STATE / "runs"  # a file for each finished run, which holds its experiment's name
LAST_RUN = LOCAL_STATE / "last-run.json"
REFUSED_RUNS = LOCAL_STATE / "refused-runs"
RUN_LOCK = LOCAL_STATE / "run.lock"
THROUGHPUT = LOCAL_STATE / "throughput"
OUTDATED_NOTICE = LOCAL_STATE / "outdated.css"
TIMINGS = LOCAL_STATE / "timings.json"
KEPT_VARIANTS = LOCAL_STATE / "experiments"
TASK_FILES = LOCAL_STATE / "tasks"

CHECKED = Path("data/checked.json")
VALIDATED = Path("data/validated.json")
ELEMENT_LIMITS = Path("data/element_limits")
HUB = Path("data/hub")
SOURCES = Path("data/sources")
SAMPLES = Path("data/samples")
DIFFUSION_SAMPLES = Path("data/diffusion_samples")
FID_SAMPLES = Path("data/fid_samples")
CONVENTIONS = Path("data/conventions.json")
LAYERING = Path("data/layering.json")
BRAND = Path("data/brand")
LOOKS = BRAND / "looks.json"
BRAND_ADS = BRAND / "ads"
LEARNED_KIT = BRAND / "kit/brand.yaml"
KIT = Path("kit/brand.yaml")  # the team's own copy, which is no stage's output
UNEDITED_KIT = Path("kit/.learned/brand.yaml")  # what that copy began as
CANVASES = Path("data/canvases")
CANDIDATES = Path("data/candidates")
RULE_LABELS = Path("data/rule_labels")
RULE_AUDITS = Path("data/rule_audits.json")
IMPORTED_LABELS = Path("data/imported_labels")
LABEL_SNAPSHOT = Path("data/labels")
LABEL_POINTER = Path("data/labels.dvc")
ACCEPTED_LABELS = Path("data/accepted_labels")
REASONING = Path("data/reasoning")
UNALIGNED_LAYOUTS = Path("data/unaligned_layouts")
SET_ASIDE = Path("data/set_aside")

GENERATOR = Path("data/models/generator")
EVALUATOR = Path("data/models/evaluator")
ALIGNED = Path("data/models/aligned")
DIFFUSION = Path("data/models/diffusion")
DIFFUSION_LORA = Path("data/models/diffusion_lora")
DIFFUSION_ALIGNED = Path("data/models/diffusion_aligned")
DIFFUSION_DISTILLED = Path("data/models/diffusion_distilled")
FID = Path("data/models/fid")
RECOMMENDED = Path("data/models/recommended.json")  # for each domain, the model that `generate` uses
CARD = "README.md"  # in each model's folder
TRAINED_ON = "trained_on.json"  # likewise: the keys of the posters and briefs that it has learned from

REPORTS = Path("reports")
SHEETS = REPORTS / "sheets"
CURVES = REPORTS / "curves"
RUN_RECORD = REPORTS / "run.json"
COMPARISON = REPORTS / "comparison.html"
CARDS = REPORTS / "cards"
EXPERIMENT_REPORTS = REPORTS / "experiments"

SHARDS = "[0-9][0-9][0-9][0-9][0-9].parquet"
# What desktops and notebooks leave in any folder that they show.
LITTER = (".DS_Store", "._*", "__MACOSX", "Thumbs.db", "desktop.ini", ".directory", ".ipynb_checkpoints")


def is_litter(path: Path) -> bool:
    return any(fnmatch(part, pattern) for part in path.parts for pattern in LITTER)


def source_samples(name: str) -> Path:
    return SOURCES / name / "samples"


def source_designs(name: str) -> Path:
    return SOURCES / name / "designs"


def source_rejects(name: str) -> Path:
    return SOURCES / name / "rejects"


def source_counts(name: str) -> Path:
    return SOURCES / name / "counts.json"
