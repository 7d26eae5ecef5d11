# Outside files that the tests need. A test whose file is missing skips, and says how to get it.

.tools/github-openapi.json:
	@mkdir -p $(@D)
	@work=$$(mktemp -d $(@D)/openapi.XXXXXX); \
	if command -v npm >/dev/null \
		&& (cd "$$work" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null \
			&& tar -xzf ./*.tgz package/generated/api.github.com.json); \
	then mv "$$work/package/generated/api.github.com.json" $@; \
	else echo "Could not get GitHub's OpenAPI file with npm; the tests that need it will be skipped."; \
	fi; \
	rm -rf "$$work"

# Needs root, or sudo without a password.
system-tools:
	@missing=; \
	command -v chromium >/dev/null || missing="$$missing chromium"; \
	command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$$missing postgresql"; \
	[ -z "$$missing" ] || { \
		[ "$$(id -u)" = 0 ] || sudo="sudo -n"; \
		$$sudo apt-get update -qq && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
	} || echo "Could not install$$missing; the tests that need them will be skipped."

JS_TOOLS := jest@30.2.0 ts-jest@29.4.5 typescript@5.9.3 vitest@3.2.7 vite@6.4.6 mocha@11.7.5 pnpm@9.15.9 axe-core@4.14.1

.tools/js/installed: tests/tools.mk
	@mkdir -p $(@D)
	@if command -v npm >/dev/null \
		&& npm install --prefix $(@D) --silent --no-package-lock --no-audit --no-fund --ignore-scripts $(JS_TOOLS); \
	then touch $@; \
	else echo "Could not install Jest, Vitest, Mocha and axe-core with npm; the tests that need them will be skipped."; \
	fi

.tools/gitea/bin/gitea: | .venv/installed
	@$(BIN)/python -m tests.install_gitea .tools/gitea \
		|| echo "Could not install Gitea from conda-forge; the tests that need it will be skipped."

# This JDK doesn't know the authorities that the system trusts.
JAVA_CA_STORE := $(firstword $(wildcard /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts))

# Building a copy of the sample fills a Maven repository, from which the tests work offline.
# The JVM lives for seconds, so it runs without its optimising compiler.
.tools/jvm/installed: tests/install_jvm.py $(wildcard tests/verify/jvm_sample/pom.xml tests/verify/jvm_sample/*/pom.xml) | .venv/installed
	@tools="$(CURDIR)/$(@D)"; work=$$(mktemp -d); cp -R tests/verify/jvm_sample/. "$$work"; \
	if $(BIN)/python -m tests.install_jvm "$$tools" \
		&& JAVA_HOME="$$tools/lib/jvm" MAVEN_OPTS="$$MAVEN_OPTS -XX:TieredStopAtLevel=1" \
			"$$tools/bin/mvn" -B -q -f "$$work" -Dmaven.repo.local="$$tools/repository" \
			$(addprefix -Djavax.net.ssl.trustStore=,$(JAVA_CA_STORE)) test org.apache.maven.plugins:maven-failsafe-plugin:integration-test; \
	then touch $@; \
	else echo "Could not install Maven, Gradle or the sample's libraries; the tests that need them will be skipped."; \
	fi; \
	rm -rf "$$work"
