"""The whole public API."""

from .decontam.filtering import decontaminate as decontaminate
from .evaluation.job import evaluate as evaluate
from .gen.migration.job import migrate as migrate
from .gen.screening.job import screen as screen
from .lean.checker import Checker as Checker
from .lean.labelling import label as label
from .lean.options import LeanOptions as LeanOptions
from .pipeline.loop import run_loop as run_loop
from .pipeline.runner import run as run
from .recipes.searching import SearchOptions as SearchOptions
from .records import read_records as read_records
from .rl.export import export as export
from .rl.lean_reward import compute_score as compute_score
from .rl.lean_reward import make_lean_reward as make_lean_reward
from .rl.reward import make_reward as make_reward
from .rl.sampling import sample as sample
from .rl.summary import summarize as summarize
from .scoring.client import Client as Client
from .scoring.rows import load_scorer as load_scorer
from .scoring.rows import score as score
from .search.hints.indexing import build_index as build_index
from .search.job import prove as prove
from .search.proof import Proof as Proof
from .search.proof import TacticError as TacticError
from .search.repair.job import repair as repair
from .shipping.recalibration import calibrate as calibrate
from .sieve.job import run_sieve as run_sieve
from .system.errors import LeansieveError as LeansieveError

__version__: str
