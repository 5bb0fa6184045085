"""Making the networks that a process has loaded the archive's own."""

from voxseek.services.shared.core import Core
from voxseek.store import events, jobs, recordings, state
from voxseek.store.database import Row


def offer_networks(core: Core) -> Row:
    """Queue every recording that a new network has yet to work on. Returns the archive's state."""
    networks = core.networks
    with core.database.read() as connection:
        archive = state.read(connection)
    networks.start(archive)
    for loader in () if networks.loading else networks.both:  # Together, so that one job serves both.
        network = loader.loaded
        if network is None or loader.offered == network.id:
            continue
        with core.database.write() as connection:
            archive = state.read(connection)
            if loader.wanted_source(archive) == loader.source:
                column = f"{loader.setting}_id"
                state.change(connection, **{column: network.id, f"{loader.setting}_source": loader.source})
                state.change(connection, network_device=network.device)
                if embedding := networks.embedding.loaded if loader is networks.embedding else None:
                    state.change(connection, neural_bytes=embedding.dimension)
                if loader.adopted_id(archive) != network.id:
                    lacking = recordings.ids_without_network(connection, column, network.id)
                    jobs.enqueue(connection, jobs.Lane.BULK_NEURAL, list(lacking))
                    events.note_refining(connection, lacking)
                archive = state.read(connection)
        loader.offered = network.id
    return archive
