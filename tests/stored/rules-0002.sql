BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE rules (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	relation TEXT NOT NULL, 
	pattern TEXT NOT NULL, 
	"match" TEXT NOT NULL, 
	suppresses JSON NOT NULL, 
	symmetric BOOLEAN NOT NULL, 
	PRIMARY KEY (position), 
	UNIQUE (id), 
	UNIQUE ("key")
);
INSERT INTO "rules" VALUES(2,'59dc8c25f640','eafc4667ee63b2f44e850a2e82c31d3530e26ea8ae7509fe94d899e8b351017c','treats','SUBJ-DRUG treats OBJ-DISEASE','soft','[]',0);
INSERT INTO "rules" VALUES(3,'932735e863fd','893f74273cfab69f1d6b82929649eef71ab2b0bcc60dfd31228951eb35cab1d2','rivals','SUBJ competes with OBJ','exact','[]',1);
INSERT INTO "rules" VALUES(4,'1265e0aac223','f696a4a945324cbfc6a70145327291ad2199158c8414f705e38a26f37a04cc3a','no_relation','SUBJ treats OBJ badly','soft','["treats"]',0);
CREATE TABLE state (
	version BIGINT NOT NULL
, rewritten BIGINT DEFAULT '0' NOT NULL);
INSERT INTO "state" VALUES(4,4);
CREATE TABLE terms (
	type TEXT NOT NULL, 
	terms JSON NOT NULL, 
	PRIMARY KEY (type)
);
INSERT INTO "terms" VALUES('DRUG','["aspirin"]');
INSERT INTO "terms" VALUES('DISEASE','["fever"]');
CREATE TABLE vectors (
	model TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	vector BLOB NOT NULL, 
	PRIMARY KEY (model, "key")
);
COMMIT;
