from support.state import fleet, redis_fleet, secret, shared_redis, sqlite_fleet

__all__ = ["fleet", "redis_fleet", "secret", "shared_redis", "sqlite_fleet"]
