"""The names by which astronomers know the lines in Cloudy's list."""

RYDBERG_WAVELENGTH = 911.753  # Å, of hydrogen in vacuum
SERIES = {1: "Ly", 2: "H", 3: "Pa", 4: "Br", 5: "Pf", 6: "Hu"}  # by the lower level
GREEK = "alpha", "beta", "gamma", "delta", "epsilon"
STAGES = "I", "II", "III", "IV"
PERMITTED = "He I", "He II", "Mg II"
SEMI_FORBIDDEN = "O III 1661", "O III 1666", "C III 1909", "N II 2139", "Al II 2669"
# Cloudy calls these only "Blnd". The keys are its wavelengths.
BLENDS = {
    2326: "C II] 2326",
    2471: "[O II] 2471",
    4472: "He I 4471",
    4720: "[Ne IV] 4720",
    5876: "He I 5876",
    7323: "[O II] 7320",
    7332: "[O II] 7330",
    9850: "[C I] 9850",
    10830: "He I 10830",
}


def usual_name(species: str, wavelength: float) -> str:
    """From Cloudy's label, such as ``O  3``, and its wavelength in Å, which is in air above 2000 Å."""
    if species == "Blnd":
        return BLENDS[round(wavelength)]
    element, stage = species.split()
    if element == "H":
        return _hydrogen(wavelength)
    ion, microns = f"{element} {STAGES[int(stage) - 1]}", wavelength / 1e4
    number = f"{wavelength:.0f}" if microns < 2 else f"{microns:.{int(microns < 50)}f}um"
    if ion in PERMITTED:
        return f"{ion} {number}"
    return f"{ion}] {number}" if f"{ion} {number}" in SEMI_FORBIDDEN else f"[{ion}] {number}"


def _hydrogen(wavelength: float) -> str:
    jumps = [(lower, upper) for lower in SERIES for upper in range(lower + 1, 13)]
    lower, upper = min(jumps, key=lambda n: abs(RYDBERG_WAVELENGTH / (n[0] ** -2 - n[1] ** -2) - wavelength))
    return f"{SERIES[lower]}{GREEK[upper - lower - 1] if upper - lower <= len(GREEK) else upper}"
