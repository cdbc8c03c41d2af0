"""Commercial α and near-α (TA) and α+β (TC) grades.

Nominal compositions, without oxygen. Second-hand: from suppliers' lists of GB/T 3620.1.
"""

GRADES = {
    "TA2": "Ti",
    "TA6": "Ti-5Al",
    "TA7": "Ti-5Al-2.5Sn",
    "TA15": "Ti-6.5Al-2Zr-1Mo-1V",
    "TA17": "Ti-4Al-2V",
    "TA18": "Ti-3Al-2.5V",
    "TA19": "Ti-6Al-2Sn-4Zr-2Mo-0.08Si",
    "TC1": "Ti-2Al-1.5Mn",
    "TC4": "Ti-6Al-4V",
    "TC6": "Ti-6Al-1.5Cr-2.5Mo-0.5Fe-0.3Si",
    "TC10": "Ti-6Al-6V-2Sn",
    "TC11": "Ti-6.5Al-3.5Mo-1.5Zr-0.3Si",
}
