"""The names of the types that the detector reports."""

PERSON = "PERSON"
STREET_ADDRESS = "STREET_ADDRESS"
PHONE_NUMBER = "PHONE_NUMBER"
CREDIT_CARD = "CREDIT_CARD"
ID_NUMBER = "ID_NUMBER"
SECRET = "SECRET"

CONTACT_TYPES = frozenset(
    {PERSON, STREET_ADDRESS, PHONE_NUMBER, "EMAIL_ADDRESS", "IP_ADDRESS", "MAC_ADDRESS"}
    # Reported only by recognizers and models that the user adds.
    | {"LOCATION", "ORGANIZATION", "NRP", "DATE_TIME", "URL"}
)
"""May be restored in replies. Every other type, the user's own included, is sensitive."""

KNOWN_TYPES = CONTACT_TYPES | {
    SECRET,
    CREDIT_CARD,
    ID_NUMBER,
    "IBAN_CODE",
    "CRYPTO",
    "ABA_ROUTING_NUMBER",
    "MEDICAL_LICENSE",
    "AU_MEDICARE",
    "AU_TFN",
    "CA_SIN",
    "CN_ID_CARD",
    "CN_LICENSE_PLATE",
    "CN_PASSPORT",
    "DE_ID_CARD",
    "DE_SOCIAL_SECURITY",
    "DE_TAX_ID",
    "ES_NIE",
    "ES_NIF",
    "FI_PERSONAL_IDENTITY_CODE",
    "IN_AADHAAR",
    "IN_PAN",
    "IN_VOTER",
    "IT_FISCAL_CODE",
    "KR_RRN",
    "NG_NIN",
    "PH_UMID",
    "PL_PESEL",
    "SE_PERSONNUMMER",
    "SG_NRIC_FIN",
    "TH_TNIN",
    "TR_NATIONAL_ID",
    "UK_DRIVING_LICENCE",
    "UK_NHS",
    "UK_NINO",
    "US_BANK_NUMBER",
    "US_DRIVER_LICENSE",
    "US_ITIN",
    "US_MBI",
    "US_NPI",
    "US_PASSPORT",
    "US_SSN",
    "ZA_ID_NUMBER",
}
