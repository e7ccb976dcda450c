"""Whether a call's flight is traced, and by which plugin."""

from single_flight.engine.context import Context
from single_flight.model.call import Call, Function
from single_flight.model.miss import Miss
from single_flight.model.sources import Tracer


def open_tracer(context: Context) -> Tracer | str:
    """A tracer that the caller must close, or else why the call's reads are assumed."""
    if why := _why_never_traced(context.call):
        return why
    found: Tracer | Miss | None = None
    with context.surviving("a tracer"):
        found = context.hook.single_flight_tracer(call=context.call, workspace=context.workspace)
    return str(found) if isinstance(found, Miss) else found or "no plugin traces here"


def _why_never_traced(call: Call) -> str:
    options = call.options
    if options.inputs:
        return "it names its inputs"
    if not (options.reuse and options.learn):
        return f"{'learn' if options.reuse else 'reuse'} is off"
    if isinstance(call.work, Function) and not call.work.traceable:
        return "it is a plain function"
    return ""
