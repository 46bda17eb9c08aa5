"""Resolve a config's interpolations, and keep the environment out of what is stored."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from importlib import resources
from typing import Any

import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from omegaconf.resolvers import oc

from catebench.core.errors import InputError
from catebench.evaluation.building import is_plain
from catebench.evaluation.completing import plugin_defaults
from catebench.evaluation.settings import GROUPS, escaped, flatten

Config = dict[str, Any]

# These are stored as they were typed. Any other key's value can show in a table or a figure.
_MAY_READ_ENVIRONMENT = ("data.path", "data.study", "estimator.", "nuisance.", "design.", "seed")
_NOT_STORED = ("out", "n_jobs", "shards", "force")


@cache
def base_config() -> Config:
    """The default of every key, for those that `~key` or a config of the user's own leaves out."""
    config = yaml.safe_load((resources.files("catebench_conf") / "config.yaml").read_bytes())
    chosen = {k: v for entry in config.pop("defaults")[1:] for k, v in entry.items()}
    del config["hydra"]
    return config | {group: {"name": chosen[group]} for group in GROUPS}


def with_defaults(config: Config) -> Config:
    config = base_config() | config
    for group in GROUPS:
        if not (isinstance(config[group], dict) and "name" in config[group]):
            raise InputError(
                f"To choose in a YAML file, list `override /{group}: NAME` in defaults."
            )
    return config


def resolved(config: Config, now: datetime) -> tuple[Config, Config]:
    """The config with its values, and by key what to store for those that the environment gave."""
    if "${" not in repr(config):
        return config, {}
    for group in GROUPS:  # An interpolation may name a setting that was left at its default.
        usual = plugin_defaults(group, config[group]["name"])
        usual = escaped({key: value for key, value in usual.items() if is_plain(value)})
        config = config | {group: usual | config[group]}
    OmegaConf.register_new_resolver("now", now.strftime, replace=True)
    values = _resolve(config)
    try:
        OmegaConf.register_new_resolver("oc.env", _unread, replace=True)
        unread = flatten(_resolve(config))
    finally:
        OmegaConf.register_new_resolver("oc.env", oc.env, replace=True)
    shown = {key: unread.get(key) for key, v in flatten(values).items() if unread.get(key) != v}
    for key in shown:
        is_setting = key.partition(".")[0] in base_config() and key not in _NOT_STORED
        if is_setting and (key.endswith(".name") or not key.startswith(_MAY_READ_ENVIRONMENT)):
            raise InputError(
                f"{key} reads the environment, and its value would reach the report and MLflow. "
                "If you mean that, let your shell fill it in, as in KEY=$VARIABLE."
            )
    return values, shown


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        cause = f" {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        lines = [line.strip() for line in str(error).splitlines()[:3] if "object_type=" not in line]
        raise InputError(" ".join(lines) + cause) from error


def _resolve(config: Config) -> Config:
    with plain_errors():
        values: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    return values


def _unread(variable: str, *default: Any) -> Any:
    return f"${{oc.env:{variable}}}" if variable in os.environ else oc.env(variable, *default)
