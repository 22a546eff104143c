-- A project's entry, where it was saved after the tenant's `config` text, which it overrides.
-- A save then writes one small row, however many projects there are. Servers of schema 1 don't read this
-- table, so it is used only once guide_keys has the row 'upgraded'.
CREATE TABLE guide_projects (
    tenant   text NOT NULL REFERENCES guide_tenants ON DELETE CASCADE,
    key      text NOT NULL,
    entry    text NOT NULL,
    -- The tenant's `saves` at its first save, and at its last.
    position bigint NOT NULL,
    save     bigint NOT NULL,
    -- Random, and new at each save.
    mark     bigint NOT NULL,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX ON guide_projects (tenant, save);

-- `text_mark` is random, and new whenever `config` is. `marks` is the XOR of the marks of the tenant's
-- projects: a replica that has fetched only the newer rows can tell by it that it has them all.
ALTER TABLE guide_tenants
    ADD COLUMN text_mark bigint NOT NULL DEFAULT 0,
    ADD COLUMN saves     bigint NOT NULL DEFAULT 0,
    ADD COLUMN marks     bigint NOT NULL DEFAULT 0;

-- A role that could use the tenants' table can use this one.
DO $$
DECLARE granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT grantee::regrole AS role FROM pg_class, aclexplode(relacl)
        WHERE pg_class.oid = 'guide_tenants'::regclass AND privilege_type = 'UPDATE' AND grantee <> 0
    LOOP
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON guide_projects TO %s', granted.role);
    END LOOP;
END $$;
