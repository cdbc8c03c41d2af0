"""What the Abaqus targets share: the material card and the check deck."""

from collections.abc import Sequence
from typing import Any

from flowstress.export.common.check_case import CheckCase, check_case
from flowstress.export.common.job import Job, Product
from flowstress.export.common.notes import notes
from flowstress.export.common.source import fortran_source
from flowstress.export.common.text import render
from flowstress.plugin.advice import option


def user_subroutine(
    job: Job, explicit: bool, state_size: int = 0, remarks: Sequence[str] = ()
) -> Product:
    """A hardening routine, or with a `state_size` a whole user material."""
    source, case = fortran_source(job, with_update=state_size > 0), check_case(job)
    card, deck = card_and_deck(job, case, "decks/abaqus-user.inp", explicit, state_size=state_size)
    remarks = [*missing_properties(job, "young", "poisson", *["density"] * explicit), *remarks]
    companions = {
        "material.inp": card,
        "check.inp": deck,
        **notes(job, remarks, case=case, deck="check.inp"),
    }
    return Product(source, companions, remarks)


def card_and_deck(
    job: Job, case: CheckCase, template: str, explicit: bool = False, **values: Any
) -> tuple[str, str]:
    """The material card, and a deck that holds it with stand-ins for properties that it lacks."""
    values = {"material": job.name.upper(), "state_size": 0, "explicit": explicit, **values}
    card = render(template, job, stand_ins={}, **values)
    in_deck = render(template, job, stand_ins=case.properties, **values)
    return card, render("decks/abaqus-check.inp", job, card=in_deck, case=case, **values)


def missing_properties(job: Job, *names: str) -> list[str]:
    missing = [name for name in names if name not in job.law.properties]
    remark = (
        f"The law lacks {' and '.join(missing)}: complete the card, or export with "
        f"{option('material')}. The check deck uses stand-ins."
    )
    return [remark] if missing else []
