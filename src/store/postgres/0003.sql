-- The project that a document belongs to. It is empty for one that all of the tenant's projects share,
-- as all earlier ones are.
ALTER TABLE guide_documents ADD COLUMN project text COLLATE "C" NOT NULL DEFAULT '';
DROP INDEX guide_documents_tenant_lower_lower1_idx;
CREATE UNIQUE INDEX guide_documents_name ON guide_documents (tenant, project, lower(category), lower(name));
