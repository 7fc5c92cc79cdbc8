-- What the autopilot's own logs tell, on the audit log's clock. They are empty without one.
CREATE TABLE flight_logs (
    log BIGINT, file VARCHAR, format VARCHAR, boot BIGINT, process BIGINT,
    first TIMESTAMP, last TIMESTAMP, error DOUBLE, status VARCHAR, detail VARCHAR,
    method VARCHAR, path VARCHAR, system BIGINT, bytes BIGINT, sha256 VARCHAR,
    audit_file VARCHAR, audit_line BIGINT, suspect BOOLEAN
);
CREATE TABLE arming (
    log BIGINT, boot BIGINT, first TIMESTAMP, last TIMESTAMP, process BIGINT, disarmed BOOLEAN,
    reason VARCHAR
);
CREATE TABLE modes (log BIGINT, boot BIGINT, time TIMESTAMP, mode VARCHAR, reason VARCHAR);
CREATE TABLE outputs (log BIGINT, boot BIGINT, time TIMESTAMP, channel INTEGER, value DOUBLE);
CREATE TABLE attitude (
    log BIGINT, boot BIGINT, time TIMESTAMP, roll DOUBLE, pitch DOUBLE, yaw DOUBLE, altitude DOUBLE
);
CREATE TABLE commands (
    log BIGINT, boot BIGINT, time TIMESTAMP, command VARCHAR, sender VARCHAR, result VARCHAR
);
CREATE TABLE overruns (log BIGINT, boot BIGINT, time TIMESTAMP, loops BIGINT, longest DOUBLE);
