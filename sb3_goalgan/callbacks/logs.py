"""Write to SB3's logger without breaking up the rows of the algorithm's own values."""

from collections.abc import Callable, Mapping

from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat


def add_columns(logger: Logger, values: Mapping[str, float], picture_tag: str, steps: int) -> None:
    """Add ``values`` to the algorithm's next row. That keeps only the last of each, so TensorBoard gets them now."""
    picture = {picture_tag: logger.name_to_value.pop(picture_tag)} if picture_tag in logger.name_to_value else {}
    logger.name_to_excluded.pop(picture_tag, None)
    now = {**values, **picture}
    for output in logger.output_formats:
        if isinstance(output, TensorBoardOutputFormat):
            output.write(now, dict.fromkeys(now, ("",)), steps)
    for tag, value in values.items():
        logger.record(tag, value, exclude="tensorboard")


def add_row(logger: Logger, record: Callable[[], None], steps: int) -> None:
    """Write what ``record`` logs as a row of its own, and leave the values that wait for the algorithm's next row."""
    tables: list[dict] = [logger.name_to_value, logger.name_to_count, logger.name_to_excluded]
    waiting = [dict(table) for table in tables]
    for table in tables:
        table.clear()
    record()
    logger.record("time/total_timesteps", steps, exclude="tensorboard")
    logger.dump(steps)
    for table, entries in zip(tables, waiting, strict=True):
        table.update(entries)
