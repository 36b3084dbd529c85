from flowboard.files import sync_path, write_atomically

__all__ = ["sync_path", "write_atomically"]
