from farm.catalog import Catalog
from farm.cli.common import (
    CatalogOption,
    InventoryOption,
    JetpackOption,
    JsonFlag,
    PythonOption,
    StoreOption,
)
from farm.cli.release_options import (
    BuildOption,
    HostOption,
    RequirementFilesOption,
    RequireOption,
    SystemSitePackagesFlag,
    TargetOption,
    UnvalidatedFlag,
    beyond_the_build,
    one_spec,
)
from farm.model.spec import Spec
from farm.release import sbom
from farm.store import Store


def command(
    build: BuildOption = None,
    host: HostOption = None,
    target: TargetOption = None,
    jetpack: JetpackOption = None,
    python: PythonOption = None,
    requirements: RequireOption = None,
    requirement_files: RequirementFilesOption = None,
    system_site_packages: SystemSitePackagesFlag = False,
    unvalidated: UnvalidatedFlag = False,
    inventory: InventoryOption = None,
    store_path: StoreOption = None,
    catalogs: CatalogOption = None,
    _as_json: JsonFlag = False,
) -> None:
    """List all that a board would get, as a CycloneDX bill of materials.

    Example: farm sbom --host orin-nx-01 > orin.cdx.json
    """
    catalog, store = Catalog.load(catalogs or ()), Store(store_path)
    beyond = beyond_the_build(requirements, requirement_files, system_site_packages)
    flags = Spec(build=build, target=target, jetpack=jetpack, python=python, **beyond)
    spec = one_spec(catalog, inventory, host, flags)
    print(sbom.of_spec(catalog, store, flags, spec, unvalidated), end="")
