"""The files and flags of ML-Agents 0.18 and earlier, turned into today's before any check."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from rollick.config.document import parse, read_text
from rollick.config.explain import NEEDS_SECTION
from rollick.config.flags import FLAGS, spelling
from rollick.config.problems import Key, Place, Problems, placed, written_key
from rollick.config.sections.hyperparameters import HYPERPARAMETERS
from rollick.config.sections.run import RunSettings
from rollick.config.sections.values import is_true, number
from rollick.core.errors import ConfigError

Document: TypeAlias = dict[Any, Any]

OLD_SWITCHES = ("slow", "cpu", "multi_gpu", "torch", "tensorflow")
OLD_OPTIONS = (
    "curriculum",
    "sampler",
    "save_freq",
    "keep_checkpoints",
    "worker_id",
    "docker_target_name",
)

_FOR_EVERY_BEHAVIOR = {"save_freq": "checkpoint_interval", "keep_checkpoints": "keep_checkpoints"}
_KEPT = {
    "max_steps",
    "summary_freq",
    "time_horizon",
    "threaded",
    "init_path",
    "self_play",
    "behavioral_cloning",
}
_NETWORK = {"normalize", "hidden_units", "num_layers", "vis_encode_type"}
_MEMORY = {"sequence_length", "memory_size"}
_CURIOSITY = {"use_curiosity", "curiosity_strength", "curiosity_enc_size"}
_UPDATE_RATES = {"num_update", "train_interval"}
_CONVERTED = {"trainer", "use_recurrent", "reward_signals", "pretraining", "gamma", "demo_path"}
_HYPERPARAMETERS = {key for section in HYPERPARAMETERS.values() for key in section.model_fields}
_FLAT_KEYS = _KEPT | _NETWORK | _MEMORY | _CURIOSITY | _UPDATE_RATES | _CONVERTED | _HYPERPARAMETERS
_ENCODING_SIZES = {"curiosity": 128, "gail": 64}
_CRITERIA = {"measure": "reward", "min_lesson_length": 1, "signal_smoothing": False}


def is_flat(document: Document) -> bool:
    """Whether a file has the old, flat format: behaviors at the top level, with no subsections."""
    sections = [
        x for k, x in document.items() if k not in RunSettings.model_fields and isinstance(x, dict)
    ]
    is_current = any(
        x.keys() & {"trainer_type", "hyperparameters", "network_settings"} for x in sections
    )
    return (
        "behaviors" not in document
        and not is_current
        and any(x.keys() & _FLAT_KEYS for x in sections)
    )


class Upgrade:
    """Converts an older file and older flags to today's, and lists in `assumed` how it read them.

    Written keys are passed on as they are, so that errors point at the user's own lines.
    """

    def __init__(self, flags: Mapping[str, Any], problems: Problems) -> None:
        self._flags, self._problems = flags, problems
        self.assumed: list[str] = []

    def flags(self) -> dict[str, Any]:
        old = {k: x for k, x in self._flags.items() if k in OLD_SWITCHES + OLD_OPTIONS}
        current = {k: x for k, x in self._flags.items() if k not in old}
        if old.get("slow"):
            self._assume("--slow is taken as --time-scale 1, in a window of 1280 by 720.")
            current = {"time_scale": 1, "width": 1280, "height": 720} | current
        if old.get("cpu"):
            self._assume("--cpu is now --torch-device cpu.")
            current.setdefault("torch_device", "cpu")
        if "worker_id" in old:
            self._assume("--worker-id is added to --base-port.")
            ports = {Key(k, Place(spelling(k))): x for k, x in self._flags.items()}
            base_port = self._number(ports, "base_port", FLAGS["base_port"].field.default)
            current["base_port"] = base_port + self._number(ports, "worker_id", 0)
        if old.get("multi_gpu"):
            self._assume("--multi-gpu has no effect. Use --learners with the number of GPUs.")
        for name in sorted(old.keys() & {"docker_target_name", "torch", "tensorflow"}):
            self._assume(f"{spelling(name)} has no effect.")
        return current

    def for_every_behavior(self) -> Document:
        settings = {}
        for flag, key in _FOR_EVERY_BEHAVIOR.items():
            if flag in self._flags:
                self._assume(f"{spelling(flag)} is now each behavior's `{key}`.")
                settings[Key(key, Place(spelling(flag)))] = str(self._flags[flag])
        return settings

    def document(self, written: Document, source: str) -> Document:
        """Give the file in today's form.

        The behaviors of a flat file come out whole, and must inherit nothing more.
        """
        curricula = self._section(written, "curriculum")
        samplers = self._section(written, "parameter_randomization")
        document = _without(written, ("curriculum", "parameter_randomization"))
        if is_flat(document):
            document = self._unflatten(document)
        if path := self._flags.get("curriculum"):
            curricula = self._read_curricula(Path(path))
        if path := self._flags.get("sampler"):
            samplers = self._read(Path(path))
        if parameters := self._curricula(curricula) | self._samplers(samplers):
            current = self._section(document, "environment_parameters")
            document["environment_parameters"] = parameters | current
        result: Document = placed(document, Place(source, 1))
        return result

    def _unflatten(self, document: Document) -> Document:
        self._assume(
            "Behaviors are in the flat format. Its `max_steps` and `summary_freq` are taken as "
            "agents' steps. Up to version 0.13 they were the scene's: multiply those by its agents."
        )
        sections = _without(document, RunSettings.model_fields)
        for name, section in sections.items():
            if isinstance(section, str) and section in sections:  # Another's name stands for it.
                sections[name] = sections[section]
        default = self._section(sections, "default")
        behaviors = {
            name: self._behavior(default | self._section(sections, name)) for name in sections
        }
        defaults = behaviors.pop("default", None)
        return _without(document, sections) | {"default_settings": defaults, "behaviors": behaviors}

    def _behavior(self, old: Document) -> Document:
        for key in _without(old, _FLAT_KEYS):
            self._assume(f"`{key}` has no equal, and is ignored.")
        new = _only(old, _KEPT)
        trainer = str(old.get("trainer", "ppo")).lower()
        if "pretraining" in old:
            new["behavioral_cloning"] = old["pretraining"]
        if trainer in ("offline_bc", "online_bc", "imitation"):
            self._assume(
                f"`{trainer}` is taken as `trainer_type: bc`, which needs only a `demo_path`."
            )
            trainer = "bc"
            new["behavioral_cloning"] = _only(old, {"demo_path"})
        self_play = {"swap_steps": 20000} | self._section(new, "self_play")
        if "play_against_current_self_ratio" in self_play:
            ratio = self_play.pop("play_against_current_self_ratio")
            new["self_play"] = self_play | {"play_against_latest_model_ratio": ratio}
        memory = _only(old, _MEMORY) if is_true(old.get("use_recurrent")) else None
        signals = self._signals(old) if "reward_signals" in old else _oldest_signals(old)
        return new | {
            "trainer_type": trainer,
            "hyperparameters": self._hyperparameters(trainer, old),
            "network_settings": _only(old, _NETWORK) | {"memory": memory},
            "reward_signals": signals,
        }

    def _hyperparameters(self, trainer: str, old: Document) -> Document:
        own = _only(
            old, HYPERPARAMETERS[trainer].model_fields if trainer in HYPERPARAMETERS else ()
        )
        if trainer == "ppo":  # These decayed whatever the learning rate did.
            return {"beta_schedule": "linear", "epsilon_schedule": "linear"} | own
        if trainer != "sac":
            return own
        signals = self._section(old, "reward_signals")
        rates = {}
        interval = self._number(old, "train_interval", 1)
        if old.keys() & _UPDATE_RATES:
            rates["steps_per_update"] = interval / (self._number(old, "num_update", 1) or 1)
        if "reward_signal_num_update" in signals:
            updates = self._number(signals, "reward_signal_num_update", 1) or 1
            rates["reward_signal_steps_per_update"] = interval / updates
        if rates:
            self._assume(
                "`steps_per_update` is that for one agent: multiply it by the scene's agents."
            )
        return rates | own

    def _signals(self, old: Document) -> Document:
        written = self._section(old, "reward_signals")
        signals = {}
        for name in _without(written, {"reward_signal_num_update"}):
            signal = self._section(written, name)
            signals[name] = _without(signal, {"encoding_size", "num_epoch", "samples_per_update"})
            if size := signal.get("encoding_size", _ENCODING_SIZES.get(name)):
                signals[name].setdefault("network_settings", {"hidden_units": size})
        return signals

    def _curricula(self, curricula: Document) -> Document:
        parameters: Document = {}
        for behavior in curricula:
            self._assume(
                "Curricula are now under `environment_parameters`. A new lesson resets the scene."
            )
            old = self._section(curricula, behavior)
            thresholds, series = old.get("thresholds"), self._section(old, "parameters")
            if not isinstance(thresholds, list) or not series:
                self._complain(behavior, "needs a list of `thresholds`, and `parameters`.")
                continue
            shared = _without(_CRITERIA, old) | _only(old, _CRITERIA)
            shared |= {"behavior": str(behavior), "require_reset": True}
            criteria = [*(shared | {"threshold": threshold} for threshold in thresholds), None]
            for name, values in series.items():
                if not isinstance(values, list) or len(values) != len(criteria):
                    self._complain(
                        name, f"needs {len(criteria)} values: one more than `thresholds` has."
                    )
                    continue
                lessons = [
                    {"name": f"Lesson{index}", "value": value, "completion_criteria": passing}
                    for index, (value, passing) in enumerate(zip(values, criteria, strict=True))
                ]
                parameters.setdefault(name, {"curriculum": lessons})
        return parameters

    def _samplers(self, samplers: Document) -> Document:
        if "resampling-interval" in samplers:
            self._assume(
                "`resampling-interval` is ignored: the game draws a value each time it asks."
            )
        parameters = {}
        for name in _without(samplers, {"resampling-interval"}):
            self._assume("Samplers are now under `environment_parameters`.")
            old = self._section(samplers, name)
            kind = str(old.get("sampler-type", "")).replace("_", "")
            parameters[name] = {
                "sampler_type": kind,
                "sampler_parameters": _without(old, {"sampler-type"}),
            }
        return parameters

    def _read_curricula(self, path: Path) -> Document:
        if not path.is_dir() and path.suffix.lower() != ".json":
            return self._read(path)
        if not (files := sorted(path.glob("*.json")) if path.is_dir() else [path]):
            raise ConfigError(f"The curriculum folder {path} holds no `<behavior>.json` file.")
        return {Key(file.stem, Place(str(file), 1)): self._read(file) for file in files}

    def _read(self, path: Path) -> Document:
        return parse(read_text(path), str(path), self._problems)

    def _section(self, parent: Document, name: str) -> Document:
        if isinstance(section := parent.get(name), dict | None):
            return section or {}
        self._complain(written_key(parent, name), f"{NEEDS_SECTION}.")
        return {}

    def _number(self, parent: Document, name: str, default: int) -> float:
        try:
            return number(parent.get(name, default))
        except ValueError as error:
            self._complain(written_key(parent, name), str(error))
            return default

    def _complain(self, key: Key, complaint: str) -> None:
        self._problems.error(key.place, f"`{key}` {complaint}")

    def _assume(self, text: str) -> None:
        if text not in self.assumed:
            self.assumed.append(text)


def _oldest_signals(old: Document) -> Document:
    """Give the signals of version 0.8 and earlier: one discount, and a switch for curiosity."""
    signals = {"extrinsic": _only(old, {"gamma"})}
    if is_true(old.get("use_curiosity")):
        signals["curiosity"] = _only(old, {"gamma"}) | {
            "strength": old.get("curiosity_strength", 0.01),
            "network_settings": {"hidden_units": old.get("curiosity_enc_size", 128)},
        }
    return signals


def _only(section: Document, keys: Container[str]) -> Document:
    return {key: value for key, value in section.items() if key in keys}


def _without(section: Document, keys: Container[str]) -> Document:
    return {key: value for key, value in section.items() if key not in keys}
